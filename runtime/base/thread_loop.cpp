#include "runtime/base/thread_loop.hpp"

#include <deque>
#include <utility>

namespace hh {

class ThreadLoop::Queue final : public Executor {
 public:
  void post(Job job) override {
    const std::lock_guard lock(mutex_);
    if (stopped_) return;
    jobs_.push_back(std::move(job));
    posted_.notify_one();
  }

  // Null if none comes in time.
  Job next(std::chrono::steady_clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    if (!posted_.wait_until(lock, deadline, [&] { return !jobs_.empty(); })) return nullptr;
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    return job;
  }

  // Gives back the jobs, since dropping one destroys a coroutine, which may post another.
  std::deque<Job> stop() {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    return std::exchange(jobs_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<Job> jobs_;
  bool stopped_ = false;
};

ThreadLoop::ThreadLoop() : queue_(std::make_shared<Queue>()), scope_(queue_) {}

ThreadLoop::~ThreadLoop() { queue_->stop(); }

bool ThreadLoop::run_until(const std::function<bool()>& done, std::chrono::milliseconds timeout) {
  const auto queue = std::dynamic_pointer_cast<Queue>(Executor::current());
  if (!queue) fail(Code::internal, "an actor may not block");
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!done()) {
    const Job job = queue->next(deadline);
    if (!job) return false;
    job();
  }
  return true;
}

}  // namespace hh
