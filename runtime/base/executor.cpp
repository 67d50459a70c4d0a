#include "runtime/base/executor.hpp"

#include <pthread.h>

#include <utility>

#include "runtime/base/error.hpp"

namespace hh {
namespace {

thread_local std::shared_ptr<Executor> current_executor;

}  // namespace

std::shared_ptr<Executor> Executor::current() {
  if (!current_executor) fail(Code::internal, "a coroutine waited outside an actor");
  return current_executor;
}

Executor::Scope::Scope(std::shared_ptr<Executor> executor)
    : outer_(std::exchange(current_executor, std::move(executor))) {}

Executor::Scope::~Scope() { current_executor = std::move(outer_); }

WorkerPool::WorkerPool(std::string name, std::size_t max_threads)
    : name_(std::move(name)), max_threads_(max_threads) {}

void WorkerPool::post(Job job) {
  {
    const std::lock_guard lock(mutex_);
    if (stopped_) return;
    // This may throw, and then the job must not run: what it refers to goes with its caller.
    if (jobs_.size() >= idle_ && threads_.size() < max_threads_) {
      threads_.emplace_back([this] { work(); });
    }
    jobs_.push_back(std::move(job));
  }
  posted_.notify_one();
}

void WorkerPool::stop() {
  std::deque<Job> dropped;
  std::vector<std::thread> threads;
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    dropped.swap(jobs_);
    threads.swap(threads_);
  }
  posted_.notify_all();
  for (std::thread& thread : threads) thread.join();
}

void WorkerPool::work() {
  pthread_setname_np(pthread_self(), name_.c_str());
  while (true) {
    Job job;
    {
      std::unique_lock lock(mutex_);
      ++idle_;
      posted_.wait(lock, [&] { return stopped_ || !jobs_.empty(); });
      --idle_;
      if (stopped_) return;
      job = std::move(jobs_.front());
      jobs_.pop_front();
    }
    job();
  }
}

}  // namespace hh
