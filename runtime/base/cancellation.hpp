// How whoever asked for some work says that the result is no longer wanted.
//
// Work stops itself, at a step where that is safe. Nothing interrupts it from outside, because a
// suspended coroutine may have lent its variables to a worker.
#pragma once

#include <atomic>
#include <memory>

#include "runtime/base/error.hpp"

namespace hh {

// Thread-safe. Copies share one flag.
class Cancellation {
 public:
  void cancel() const { *cancelled_ = true; }
  void check() const {
    if (*cancelled_) fail(Code::cancelled, "the client has gone");
  }

 private:
  std::shared_ptr<std::atomic<bool>> cancelled_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace hh
