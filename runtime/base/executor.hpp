#pragma once

#include <functional>
#include <memory>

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

}  // namespace hh
