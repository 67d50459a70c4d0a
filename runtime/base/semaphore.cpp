#include "runtime/base/semaphore.hpp"

#include <deque>

namespace hh {

struct Semaphore::State : std::enable_shared_from_this<State> {
  struct Waiter {
    std::size_t count;
    Promise<Permit> promise;
  };

  void release(std::size_t count) {
    std::vector<Waiter> admitted;
    {
      const std::lock_guard lock(mutex);
      free += count;
      for (; !waiting.empty() && waiting.front().count <= free; waiting.pop_front()) {
        free -= waiting.front().count;
        admitted.push_back(std::move(waiting.front()));
      }
    }
    for (const Waiter& waiter : admitted) {
      waiter.promise.set(Permit(
          this, [self = shared_from_this(), held = waiter.count](void*) { self->release(held); }));
    }
  }

  std::size_t total = 0;
  std::mutex mutex;
  std::size_t free = 0;
  std::deque<Waiter> waiting;
};

Semaphore::Semaphore(std::size_t permits) : state_(std::make_shared<State>()) {
  state_->total = state_->free = permits;
}

Future<Semaphore::Permit> Semaphore::acquire(std::size_t count) {
  const Promise<Permit> promise;
  {
    const std::lock_guard lock(state_->mutex);
    state_->waiting.push_back({std::min(count, state_->total), promise});
  }
  state_->release(0);
  return promise.future();
}

}  // namespace hh
