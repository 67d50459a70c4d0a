#pragma once

#include <cstdint>

#include "apps/hh/local/daemon.hpp"

namespace hh::cli {

// Starts Debian's ZooKeeper, standalone and on loopback.
void start_zookeeper(Daemon& daemon, std::uint16_t port);
bool zookeeper_serves(std::uint16_t port);

}  // namespace hh::cli
