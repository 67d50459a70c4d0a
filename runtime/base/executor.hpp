#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace hh {

using Job = std::function<void()>;

// Somewhere to run jobs: an actor, or a pool of workers.
class Executor {
 public:
  virtual ~Executor() = default;
  virtual void post(Job job) = 0;  // Thread-safe. A stopped executor drops the job.

  // The one that this thread runs coroutines for. Throws if there is none.
  static std::shared_ptr<Executor> current();

  // Sets current() while it lives.
  class Scope {
   public:
    explicit Scope(std::shared_ptr<Executor> executor);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    std::shared_ptr<Executor> outer_;
  };
};

// Threads for jobs that compute or block. The queue has no limit of its own: whoever posts holds
// credit for the job (a request's window, a Semaphore's permit).
class WorkerPool final : public Executor {
 public:
  WorkerPool(std::string name, std::size_t max_threads);  // Threads start when first needed.
  ~WorkerPool() override { stop(); }

  void post(Job job) override;
  void stop();  // Waits for running jobs and drops the others.

 private:
  void work();

  const std::string name_;
  const std::size_t max_threads_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<Job> jobs_;
  std::vector<std::thread> threads_;
  std::size_t idle_ = 0;
  bool stopped_ = false;
};

}  // namespace hh
