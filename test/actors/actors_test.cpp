#include "actors/router.hpp"

#include <doctest/doctest.h>

#include "actors/caf_actor.hpp"
#include "runtime/wire/credentials.hpp"

namespace hh {
namespace {

// Answers every request with `internal`, which shows that it was reached.
template <class Protocol, class... Requests>
struct StandIn;
template <class Protocol>
struct StandIn<Protocol> : Protocol {
  void start(Job /*on_crash*/) override {}
  void stop() override {}
};
template <class Protocol, class First, class... Rest>
struct StandIn<Protocol, First, Rest...> : StandIn<Protocol, Rest...> {
  using StandIn<Protocol, Rest...>::ask;
  Future<typename First::Reply> ask(First /*request*/) override {
    const Promise<typename First::Reply> reply;
    reply.fail({Code::internal, "reached"});
    return reply.future();
  }
};

template <class... Requests>
void stand_in(std::unique_ptr<Actor<Requests...>>& actor) {
  actor = std::make_unique<StandIn<Actor<Requests...>, Requests...>>();
}

NodeActors stand_ins() {
  NodeActors actors;
  stand_in(actors.gossiper);
  stand_in(actors.writer);
  stand_in(actors.segregator);
  stand_in(actors.reader);
  stand_in(actors.repairer);
  stand_in(actors.supervisor);
  return actors;
}

constexpr NodeId self{1, 2};

template <class... Requests>
void check_reply(wire::Role role, Code expected) {
  const NodeActors actors = stand_ins();
  Router router(self, {"secret", "token"}, actors);
  for (const std::uint64_t method : {capnp::typeId<Requests>()...}) {
    CHECK(router.serve({role, ConnectionId{1}}, method, {}).error()->code() == expected);
  }
}

struct Counter {
  struct Count {
    using Reply = int;
    bool crash = false;
  };
  Future<int> handle(Count request) {
    // A handler's own exception only fails its request, so throw from outside one.
    if (request.crash) Executor::current()->post([] { throw std::runtime_error("crash"); });
    co_return ++count;
  }
  int count = 0;
};

}  // namespace

TEST_CASE("a user's connection cannot send a node's requests") {
  using namespace wire;
  check_reply<OpenAttempt, Rows, FlushAttempt, StoreCopy, SealAttempt, DiscardAttempt,
              CloseTransaction, StoreMetadata, FetchMetadata, Gossip, Ping, ListCopies, FetchRange,
              FetchRing, Resegregate, ConfirmCopies, CheckCopies>(Role::USER, Code::forbidden);
  check_reply<Describe, Begin, BeginAttempt, wire::Chunk, FinishAttempt, wire::Commit, Abort>(
      Role::USER, Code::internal);
  check_reply<StoreCopy, FetchRange>(Role::NODE, Code::internal);
  check_reply<Failure>(Role::NODE, Code::unsupported);
}

TEST_CASE("each role needs its own credential, and a node's is good for one target") {
  const NodeActors actors = stand_ins();
  Router router(self, {"secret", "token"}, actors);
  const auto greet = [&](wire::Role role, const std::string& credential, NodeId target) {
    router.authenticate(Message<wire::Hello>::build([&](wire::Hello::Builder out) {
                          out.setRole(role);
                          out.setCredential(credential);
                          encode(target, out.initTarget());
                        }).get());
  };
  CHECK_NOTHROW(greet(wire::Role::USER, "token", {}));
  CHECK_NOTHROW(greet(wire::Role::NODE, node_credential("secret", self), self));
  CHECK_THROWS(greet(wire::Role::USER, "", {}));
  CHECK_THROWS(greet(wire::Role::NODE, "token", self));
  CHECK_THROWS(greet(wire::Role::NODE, node_credential("other", self), self));
  CHECK_THROWS(greet(wire::Role::NODE, node_credential("secret", {3, 4}), {}));
  CHECK_THROWS_WITH(greet(wire::Role::USER, "token", {3, 4}), doctest::Contains("another node"));
}

TEST_CASE("an actor that crashes is reported, and starts afresh at the same address") {
  constexpr std::chrono::seconds patience{60};
  ActorSystem system;
  const auto actor = CafActor<Counter, Actor<Counter::Count>>::make(
      system, [] { return std::make_shared<Counter>(); });
  const Promise<> crashed;
  actor->start([crashed] { crashed.set(); });
  CHECK(actor->ask({}).wait(patience) == 1);
  CHECK(actor->ask({.crash = true}).wait(patience) == 2);
  crashed.future().wait(patience);
  CHECK_THROWS_WITH(actor->ask({}).wait(patience), doctest::Contains("stopped"));
  actor->start({});
  CHECK(actor->ask({}).wait(patience) == 1);
}

}  // namespace hh
