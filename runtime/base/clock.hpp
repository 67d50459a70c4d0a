#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

#include "runtime/base/future.hpp"

namespace hh {

using Duration = std::chrono::milliseconds;
using Instant = std::chrono::steady_clock::time_point;

// Thread-safe.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Instant now() = 0;
  virtual std::int64_t wall_ms() = 0;  // Since the epoch; it may jump.
  virtual Future<> sleep(Duration duration) = 0;
  virtual void stop() = 0;  // Fails every sleep, now and later, so that periodic work ends.
};

std::unique_ptr<Clock> system_clock();

}  // namespace hh
