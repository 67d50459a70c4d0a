#pragma once

#include <cstdint>

#include "apps/hh/local/daemon.hpp"

namespace hh::cli {

// Starts the ZooKeeper that is installed with hh, standalone and on loopback.
void start_zookeeper(Daemon& daemon, std::uint16_t port);
bool zookeeper_serves(std::uint16_t port);

}  // namespace hh::cli
