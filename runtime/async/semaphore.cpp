#include "runtime/async/semaphore.hpp"

#include <deque>

namespace hh {

struct Semaphore::State : std::enable_shared_from_this<State> {
  Permit permit() {
    return {this, [self = shared_from_this()](void*) { self->release(); }};
  }

  void release() {
    std::unique_lock lock(mutex);
    if (waiting.empty()) {
      ++free;
      return;
    }
    const Promise<Permit> next = std::move(waiting.front());
    waiting.pop_front();
    lock.unlock();
    next.set(permit());
  }

  std::mutex mutex;
  std::size_t free = 0;
  std::deque<Promise<Permit>> waiting;
};

Semaphore::Semaphore(std::size_t permits) : state_(std::make_shared<State>()) {
  state_->free = permits;
}

Future<Semaphore::Permit> Semaphore::acquire() {
  const Promise<Permit> promise;
  const std::lock_guard lock(state_->mutex);
  if (state_->free > 0) {
    --state_->free;
    promise.set(state_->permit());
  } else {
    state_->waiting.push_back(promise);
  }
  return promise.future();
}

}  // namespace hh
