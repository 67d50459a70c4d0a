// One thread and virtual time in place of a process's workers and clock. The disk is the real one.
#pragma once

#include <deque>
#include <map>
#include <random>

#include "runtime/base/env.hpp"

namespace hh {

class SimulatedEnv final : public Clock, public Random {
 public:
  explicit SimulatedEnv(std::uint64_t seed = 1, std::unique_ptr<Disk> disk = posix_disk())
      : bits_(seed), disk_(std::move(disk)) {}
  ~SimulatedEnv() override {
    queue_->stopped = true;
    sleepers_.clear();
    std::exchange(queue_->jobs, {}).clear();
  }

  const Env& get() const { return env_; }

  void run_ready() {
    while (!queue_->jobs.empty()) {
      const Job job = std::move(queue_->jobs.front());
      queue_->jobs.pop_front();
      job();
    }
  }

  // Runs jobs, and lets time pass when there are none, until `future` is ready.
  template <class T>
  T finish(const Future<T>& future) {
    for (run_ready(); !future.ready(); run_ready()) {
      if (sleepers_.empty()) fail(Code::internal, "deadlock: nothing is left to run");
      const auto due = sleepers_.extract(sleepers_.begin());
      now_ = due.key();
      due.mapped().set();
    }
    return future.take();
  }

  Instant now() override { return now_; }
  std::int64_t wall_ms() override {
    return std::chrono::duration_cast<Duration>(now_.time_since_epoch()).count();
  }
  Future<> sleep(Duration duration) override {
    return sleepers_.emplace(now_ + duration, Promise<>())->second.future();
  }
  void stop() override { sleepers_.clear(); }
  std::uint64_t next() override { return bits_(); }

 private:
  struct Queue final : Executor {
    void post(Job job) override {
      if (!stopped) jobs.push_back(std::move(job));
    }
    std::deque<Job> jobs;
    bool stopped = false;
  };

  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
  Executor::Scope scope_{queue_};
  Instant now_;
  std::multimap<Instant, Promise<>> sleepers_;
  std::mt19937_64 bits_;
  std::unique_ptr<Disk> disk_;
  Env env_{*disk_, *this, *this, *queue_, *queue_, *queue_, 2};
};

}  // namespace hh
