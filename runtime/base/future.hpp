// Results that come later, and coroutines that wait for them without blocking a thread.
//
// A function that returns a Future and uses co_await starts at once, and continues on the executor
// where it started: an actor's coroutines all run in that actor, one at a time.
//
// g++ 12 destroys some temporaries in a co_await expression twice (GCC bug 99576): those of a
// lambda that captures by value, a braced aggregate or a ?: operator. The build refuses such an
// expression (scripts/awaits.py), so give the value a name first.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <coroutine>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <variant>
#include <vector>

#include "runtime/base/error.hpp"
#include "runtime/base/executor.hpp"

namespace hh {

template <class T = void>
class Future;

namespace detail {

// Whether a result has come, and who waits for it.
class Arrival {
 public:
  bool ready() const;
  void on_ready(Job job);  // Runs it now, or on the thread that settles.
  bool wait_for(std::chrono::milliseconds timeout) const;

  std::optional<Error> error;

 protected:
  // The first result wins; `store` runs under the lock.
  void settle(const std::function<void()>& store);

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable arrived_;
  bool ready_ = false;
  std::vector<Job> waiting_;
};

template <class T>
struct Slot : Arrival {
  using Stored = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

  void set(Stored result) {
    settle([&] { value.emplace(std::move(result)); });
  }
  void fail(const Error& failure) {
    settle([&] { error = failure; });
  }

  // A plain value can be read again. Any other is moved out, and a second taker would get a husk.
  Stored take() {
    if (!ready()) hh::fail(Code::internal, "a result was taken before it had come");
    if (error) throw Error(*error);
    if (!std::is_trivially_copyable_v<Stored> && taken.exchange(true))
      hh::fail(Code::internal, "a result was taken twice");
    return std::move(*value);
  }

  std::optional<Stored> value;
  std::atomic<bool> taken = false;
};

void log_failure(const char* what, const Error& error);

// Resumes `coroutine` on the current executor once `arrival` is ready.
void resume_after(Arrival& arrival, std::coroutine_handle<> coroutine);

}  // namespace detail

// The sending end. When its last copy goes unfulfilled the future fails, so no one waits in vain.
template <class T = void>
class Promise {
 public:
  Promise() : end_(std::make_shared<End>()) {}

  Future<T> future() const { return Future<T>(end_->slot); }
  void set(typename detail::Slot<T>::Stored value = {}) const { end_->slot->set(std::move(value)); }
  void fail(const Error& error) const { end_->slot->fail(error); }

 private:
  struct End {
    ~End() {
      if (!slot->ready())
        slot->fail(Error(Code::unavailable, "the work stopped before it finished"));
    }
    std::shared_ptr<detail::Slot<T>> slot = std::make_shared<detail::Slot<T>>();
  };
  std::shared_ptr<End> end_;
};

namespace detail {

template <class T>
struct Returns {
  void return_value(T value) { promise.set(std::move(value)); }
  Promise<T> promise;
};
template <>
struct Returns<void> {
  void return_void() const { promise.set(); }
  Promise<void> promise;
};

}  // namespace detail

// The receiving end: a handle, of which there may be copies. Thread-safe.
template <class T>
class [[nodiscard]] Future {
 public:
  using Value = T;

  explicit Future(std::shared_ptr<detail::Slot<T>> slot) : slot_(std::move(slot)) {}

  bool ready() const { return slot_->ready(); }
  void on_ready(Job job) const { slot_->on_ready(std::move(job)); }
  const std::optional<Error>& error() const { return slot_->error; }  // Once ready.

  // Gives the value or throws the error. It throws `internal` if it is called too early, or if the
  // value has already been moved out.
  T take() const { return static_cast<T>(slot_->take()); }

  // These two block, so they are only for threads that are not an actor's.
  bool wait_until_ready(std::chrono::milliseconds timeout) const {
    return slot_->wait_for(timeout);
  }
  T wait(std::chrono::milliseconds timeout) const {
    if (!wait_until_ready(timeout)) {
      fail(Code::unavailable, "no answer within {} s", timeout.count() / 1000);
    }
    return take();
  }

  void forward_to(Promise<T> promise) const {
    on_ready([self = *this, promise = std::move(promise)] {
      if (self.error()) {
        promise.fail(*self.error());
      } else {
        promise.set(self.slot_->take());
      }
    });
  }

  // Lets the work go on with no one waiting for it. If it fails, that is logged as `what`.
  void detach(const char* what) const {
    on_ready([slot = slot_.get(), what] {
      if (slot->error) detail::log_failure(what, *slot->error);
    });
  }

  bool await_ready() const { return ready(); }
  void await_suspend(std::coroutine_handle<> coroutine) const {
    // The coroutine, and this object in it, may be gone before resume_after returns.
    const auto slot = slot_;
    detail::resume_after(*slot, coroutine);
  }
  T await_resume() const { return take(); }

  struct promise_type : detail::Returns<T> {
    // Declared, or a coroutine's arguments would initialise it as an aggregate.
    promise_type() = default;
    Future get_return_object() { return this->promise.future(); }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void unhandled_exception() { this->promise.fail(current_error()); }
  };

 private:
  std::shared_ptr<detail::Slot<T>> slot_;
};

// Waits without throwing or taking the value, and gives the error, if any.
template <class T>
Future<std::optional<Error>> failure_of(const Future<T>& future) {
  const Promise<std::optional<Error>> promise;
  future.on_ready([future, promise] { promise.set(future.error()); });
  return promise.future();
}

// Waits for every future, even after one fails; then throws the first error.
template <class T>
Future<> all_of(std::vector<Future<T>> futures) {
  std::optional<Error> first;
  for (const Future<T>& future : futures) {
    std::optional<Error> error = co_await failure_of(future);
    if (!first) first = std::move(error);
  }
  if (first) throw Error(*first);
}

// Runs `work` on `executor`. If the result is awaited at once, `work` may capture by reference.
template <class Work>
Future<std::invoke_result_t<Work&>> run_on(Executor& executor, Work work) {
  using T = std::invoke_result_t<Work&>;
  const Promise<T> promise;
  executor.post([promise, work = std::move(work)]() mutable {
    try {
      if constexpr (std::is_void_v<T>) {
        work();
        promise.set();
      } else {
        promise.set(work());
      }
    } catch (...) {
      promise.fail(current_error());
    }
  });
  return promise.future();
}

}  // namespace hh
