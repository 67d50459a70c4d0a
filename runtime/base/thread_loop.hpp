// Lets an ordinary thread, such as an HTTP connection's, call coroutines.
//
// They run on that thread while it waits, so slow work in them holds up no actor.
#pragma once

#include "runtime/base/future.hpp"

namespace hh {

// The thread's executor for as long as it lives. A coroutine that is still suspended then is never
// resumed, so it must not have lent the thread's variables to a worker.
class ThreadLoop {
 public:
  ThreadLoop();
  ThreadLoop(const ThreadLoop&) = delete;
  ThreadLoop& operator=(const ThreadLoop&) = delete;
  ~ThreadLoop();

  // Runs this thread's coroutines until `future` is ready. False if that takes over `timeout`.
  template <class T>
  static bool run_until(const Future<T>& future, std::chrono::milliseconds timeout) {
    if (future.ready()) return true;
    future.on_ready([loop = Executor::current()] { loop->post([] {}); });
    return run_until([&] { return future.ready(); }, timeout);
  }

 private:
  class Queue;
  static bool run_until(const std::function<bool()>& done, std::chrono::milliseconds timeout);

  std::shared_ptr<Queue> queue_;
  Executor::Scope scope_;
};

}  // namespace hh
