// With transport/broker.cpp, the only code that knows CAF, so that a move to CAF 1.x stays small.
//
// Every actor has one shape: a State class with `Future<R::Reply> handle(R)` for each request R,
// and perhaps `Future<> run()` for work of its own. They are coroutines, and each time one
// continues it is a message in the actor's mailbox, so State needs no lock. A crash destroys them
// instead, so a promise that others wait for must belong to a coroutine, not to State.
#pragma once

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/send.hpp>
#include <caf/typed_actor.hpp>
#include <caf/typed_event_based_actor.hpp>
#include <mutex>

#include "actors/actor.hpp"

namespace hh {

struct ActorSystem::Caf {
  struct Config : caf::actor_system_config {
    explicit Config(Scheduling scheduling);
  };

  explicit Caf(Scheduling scheduling) : config(scheduling) {}

  Config config;
  caf::actor_system system{config};
};

// A job for the actor to run: a coroutine that can continue.
struct Wake {
  Job job;
};

template <class Request>
struct Ask {
  Request request;
  Promise<typename Request::Reply> reply;
};

}  // namespace hh

// These never leave the process, so CAF need not serialise them.
template <>
struct caf::allowed_unsafe_message_type<hh::Wake> : std::true_type {};
template <class Request>
struct caf::allowed_unsafe_message_type<hh::Ask<Request>> : std::true_type {};

namespace hh {

// Posts jobs to an actor's mailbox.
class Mailbox final : public Executor {
 public:
  Mailbox(caf::actor_addr actor, std::shared_ptr<void> state)
      : actor_(std::move(actor)), state_(std::move(state)) {}
  void post(Job job) override;

 private:
  caf::actor_addr actor_;  // Weak, or an actor's coroutines would keep it alive.
  // Every waiting coroutine holds its mailbox, so after a crash the state outlasts their jobs.
  std::shared_ptr<void> state_;
};

caf::error log_crash(caf::scheduled_actor* actor, std::exception_ptr& exception);

template <class State, class Protocol>
class CafActor;

template <class State, class... Requests>
class CafActor<State, Actor<Requests...>> {
 public:
  using MakeState = std::function<std::shared_ptr<State>()>;

  static std::unique_ptr<Actor<Requests...>> make(ActorSystem& system, MakeState make_state) {
    auto actor = std::make_unique<Sending<Requests...>>();
    actor->system = &system.caf().system;
    actor->make_state = std::move(make_state);
    return actor;
  }

 private:
  using Handle = caf::typed_actor<caf::reacts_to<Wake>, caf::reacts_to<Ask<Requests>>...>;

  // Holds the state for as long as the handler runs, even if the actor ends meanwhile.
  template <class Request>
  static Future<typename Request::Reply> handle(std::shared_ptr<State> state, Request request) {
    co_return co_await state->handle(std::move(request));
  }

  // An actor whose own work has failed is no longer doing its job, so it crashes.
  static Future<> run(std::shared_ptr<State> state) {
    const auto work = state->run();
    const auto error = co_await failure_of(work);
    // That is how the work ends when the process stops its clock and workers.
    if (!error || error->code() == Code::unavailable) co_return;
    Executor::current()->post([error] { throw Error(*error); });
  }

  static typename Handle::behavior_type behave(typename Handle::pointer self,
                                               const std::shared_ptr<State>& state) {
    self->set_exception_handler(log_crash);
    const auto mailbox = std::make_shared<Mailbox>(self->address(), state);
    if constexpr (requires { state->run(); })
      mailbox->post([state] { run(state).detach("an actor's own work"); });
    return {[self, mailbox](Wake& wake) {
              const Executor::Scope scope(mailbox);
              std::exchange(wake.job, nullptr)();
            },
            [self, mailbox, state](Ask<Requests>& ask) {
              const Executor::Scope scope(mailbox);
              handle(state, std::move(ask.request)).forward_to(std::move(ask.reply));
            }...};
  }

  struct Running : Actor<Requests...> {
    ~Running() override { Running::stop(); }

    void start(Job on_crash) override {
      const Handle started = system->spawn(behave, make_state());
      started->attach_functor([on_crash = std::move(on_crash)](const caf::error& reason) {
        if (on_crash && reason != caf::exit_reason::user_shutdown) on_crash();
      });
      const std::lock_guard lock(mutex);
      actor = started;
    }

    void stop() override {
      if (const Handle stopping = current()) {
        caf::anon_send_exit(stopping, caf::exit_reason::user_shutdown);
      }
    }

    Handle current() {
      const std::lock_guard lock(mutex);
      return actor;
    }

    caf::actor_system* system = nullptr;
    MakeState make_state;
    std::mutex mutex;
    Handle actor;
  };

  // Adds ask() for one request at each level.
  template <class... None>
  struct Sending : Running {};
  template <class First, class... Rest>
  struct Sending<First, Rest...> : Sending<Rest...> {
    using Sending<Rest...>::ask;
    Future<typename First::Reply> ask(First request) override {
      const Promise<typename First::Reply> reply;
      if (const Handle to = this->current())
        caf::anon_send(to, Ask<First>{std::move(request), reply});
      return reply.future();
    }
  };
};

}  // namespace hh
