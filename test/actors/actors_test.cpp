#include "actors/router.hpp"

#include <doctest/doctest.h>

#include "actors/caf_actor.hpp"
#include "runtime/meta/access/tokens.hpp"
#include "runtime/net/wire/credentials.hpp"
#include "test/support/lone_node.hpp"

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
  stand_in(actors.rewriter);
  stand_in(actors.registrar);
  stand_in(actors.coordinator);
  stand_in(actors.ingester);
  return actors;
}

constexpr NodeId self{1, 2};

struct Routing : LoneNode {
  Routing() {
    Directory directory{1};
    directory.users.edit("ana") = {"ana"};
    directory.tokens.edit(token_digest("token")) = {token_digest("token"), "1", "ana"};
    node.access->learn(directory);
    node.contact->confirm(env.now(), {});
  }

  Code reply(wire::Role role, std::uint64_t method, std::string_view token = "token") {
    return router.serve({role, ConnectionId{1}, {token_digest(token)}}, method, {}).error()->code();
  }

  const NodeActors actors = stand_ins();
  Router router{node, "secret", actors, std::chrono::seconds(60)};
};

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

TEST_CASE_FIXTURE(
    Routing,
    "a user's connection cannot send a node's requests, nor any with a token that has ended") {
  const std::set<std::string> of_users{"Describe",      "Begin",  "BeginAttempt", "Chunk",
                                       "FinishAttempt", "Commit", "Abort"};
  REQUIRE(message_rules().size() > of_users.size());
  for (const MessageRule& message : message_rules()) {
    CAPTURE(message.name);
    const bool allowed = of_users.contains(message.name);
    CHECK(reply(wire::Role::USER, message.id) == (allowed ? Code::internal : Code::forbidden));
    CHECK(reply(wire::Role::USER, message.id, "revoked") ==
          (allowed ? Code::unauthenticated : Code::forbidden));
    CHECK(reply(wire::Role::NODE, message.id) == Code::internal);
  }
  CHECK(reply(wire::Role::NODE, capnp::typeId<wire::Failure>()) == Code::unsupported);
}

TEST_CASE_FIXTURE(Routing,
                  "each role needs its own credential, and a node's is good for one target") {
  const auto greet = [&](wire::Role role, const std::string& credential, NodeId target,
                         bool anonymous = false) {
    router.authenticate(Message<wire::Hello>::build([&](wire::Hello::Builder out) {
                          out.setRole(role);
                          out.setCredential(credential);
                          encode(target, out.initTarget());
                        }).get(),
                        anonymous);
  };
  CHECK_NOTHROW(greet(wire::Role::USER, "token", {}));
  CHECK_NOTHROW(greet(wire::Role::NODE, node_credential("secret", self), self));
  CHECK_NOTHROW(greet(wire::Role::USER, "token", {}, true));
  CHECK_THROWS_WITH(greet(wire::Role::NODE, node_credential("secret", self), self, true),
                    doctest::Contains("certificate"));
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
