#pragma once

#include <cstdint>

#include "runtime/base/bytes.hpp"

namespace hh {

// docs/guides/repair.md explains them.
struct RepairSettings {
  std::uint32_t grace_s = 600;
  std::uint64_t bytes_per_second = 64 * mib;
  std::uint32_t replaced_grace_s = 300;
  std::uint32_t scrub_interval_s = 7 * 24 * 3600;
};

}  // namespace hh
