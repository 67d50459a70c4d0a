#include "runtime/base/future.hpp"

#include <spdlog/spdlog.h>

#include <utility>

namespace hh::detail {
namespace {

// Owns a suspended coroutine. If its actor has stopped and drops the job, the coroutine is
// destroyed, which fails its future.
struct Suspended {
  explicit Suspended(std::coroutine_handle<> handle) : coroutine(handle) {}
  Suspended(const Suspended&) = delete;
  Suspended& operator=(const Suspended&) = delete;
  ~Suspended() {
    if (coroutine) coroutine.destroy();
  }

  std::coroutine_handle<> coroutine;
};

}  // namespace

bool Arrival::ready() const {
  const std::lock_guard lock(mutex_);
  return ready_;
}

void Arrival::on_ready(Job job) {
  {
    const std::lock_guard lock(mutex_);
    if (!ready_) {
      waiting_.push_back(std::move(job));
      return;
    }
  }
  job();
}

bool Arrival::wait_for(std::chrono::milliseconds timeout) const {
  std::unique_lock lock(mutex_);
  return arrived_.wait_for(lock, timeout, [&] { return ready_; });
}

void Arrival::settle(const std::function<void()>& store) {
  std::vector<Job> waiting;
  {
    const std::lock_guard lock(mutex_);
    if (ready_) return;
    store();
    ready_ = true;
    waiting.swap(waiting_);
  }
  arrived_.notify_all();
  for (const Job& job : waiting) job();
}

void log_failure(const char* what, const Error& error) {
  // That is how work ends when its process stops.
  const bool expected = error.code() == Code::unavailable || error.code() == Code::cancelled;
  spdlog::log(expected ? spdlog::level::debug : spdlog::level::err, "{} failed: {}", what,
              error.what());
}

void resume_after(Arrival& arrival, std::coroutine_handle<> coroutine) {
  auto executor = Executor::current();
  arrival.on_ready([executor = std::move(executor), coroutine] {
    executor->post([suspended = std::make_shared<Suspended>(coroutine)] {
      std::exchange(suspended->coroutine, nullptr).resume();
    });
  });
}

}  // namespace hh::detail
