#pragma once

#include "runtime/engine/repair/settings.hpp"

namespace hh {

// docs/guides/cluster.md explains them.
struct ActorSettings {
  std::size_t memory = 0;  // By the cores and the receive buffer.
  std::size_t write_buffer = 256 * mib;
  std::size_t receive_buffer = gib;
  std::uint32_t client_timeout_s = 60;
  std::uint32_t upkeep_interval_s = 5;
  RepairSettings repair;
};

}  // namespace hh
