#pragma once

#include <cstddef>
#include <memory>

#include "runtime/base/future.hpp"

namespace hh {

// Limits how many coroutines do something at once. They enter in the order that they asked.
class Semaphore {
 public:
  using Permit = std::shared_ptr<void>;  // Given back when its last copy goes.

  explicit Semaphore(std::size_t permits);
  Future<Permit> acquire(std::size_t count = 1);  // More than there are means all.

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace hh
