#include <map>
#include <thread>

#include "runtime/base/clock.hpp"

namespace hh {
namespace {

class SystemClock final : public Clock {
 public:
  ~SystemClock() override { stop(); }

  Instant now() override { return std::chrono::steady_clock::now(); }

  std::int64_t wall_ms() override {
    const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
    return std::chrono::duration_cast<Duration>(since_epoch).count();
  }

  Future<> sleep(Duration duration) override {
    const Promise<> promise;
    const std::lock_guard lock(mutex_);
    if (!stopped_) {
      const auto added = sleepers_.emplace(now() + duration, promise);
      if (added == sleepers_.begin()) changed_.notify_one();
    }
    return promise.future();
  }

  void stop() override {
    std::multimap<Instant, Promise<>> dropped;
    {
      const std::lock_guard lock(mutex_);
      stopped_ = true;
      dropped.swap(sleepers_);
    }
    changed_.notify_one();
    if (thread_.joinable()) thread_.join();
  }

 private:
  void wake_sleepers() {
    std::unique_lock lock(mutex_);
    while (!stopped_) {
      if (sleepers_.empty()) {
        changed_.wait(lock);
      } else if (const Instant next = sleepers_.begin()->first; next > now()) {
        changed_.wait_until(lock, next);
      } else {
        auto due = sleepers_.extract(sleepers_.begin());
        lock.unlock();
        due.mapped().set();
        due = {};
        lock.lock();
      }
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::multimap<Instant, Promise<>> sleepers_;
  bool stopped_ = false;
  std::thread thread_{[this] { wake_sleepers(); }};
};

}  // namespace

std::unique_ptr<Clock> system_clock() { return std::make_unique<SystemClock>(); }

}  // namespace hh
