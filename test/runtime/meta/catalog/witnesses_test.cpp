#include "runtime/meta/catalog/witnesses.hpp"

#include <doctest/doctest.h>

#include "runtime/meta/catalog/permissions.hpp"
#include "test/support/lone_node.hpp"

namespace hh {
namespace {

NodeId id_of_node(std::uint64_t number) { return {number, 2}; }

// node1 of five. The others answer pings as they are told to, or are down.
struct Asking : LoneNode {
  struct Other {
    bool in_touch = false;
    std::vector<NodeId> companions;
    std::uint64_t last_event = 0;
    std::uint64_t directory_revision = 0;
    bool frozen = false;
  };

  Asking() {
    for (std::uint64_t n = 2; n <= 5; ++n)
      env.finish(membership.join({id_of_node(n), fmt::format("node{}", n)}));
    env.finish(membership.refresh());
  }

  Future<Packet> send(const Member& to, Method /*method*/, Packet /*packet*/) override {
    if (!others.contains(to.id.high)) fail(Code::unavailable, "{} is down", to.name);
    const Other other = others.at(to.id.high);
    if (other.frozen) co_await env.sleep(std::chrono::seconds(5));
    co_return Call<wire::Ping>::reply([&](wire::Ping::Reply::Builder out) {
      out.setInTouch(other.in_touch);
      encode_all(other.companions, out.initCompanions(other.companions.size()));
      out.setLastEvent(other.last_event);
      out.setDirectoryRevision(other.directory_revision);
    });
  }

  void check() { env.finish(check_zookeeper_with_witnesses(node)); }
  bool may_finish_work() {
    env.finish(env.sleep(std::chrono::minutes(1)));
    env.finish(check_permissions_with_witnesses(node));
    return node.contact->may_finish_work(env.now());
  }

  std::map<std::uint64_t, Other> others;
};

}  // namespace

TEST_CASE_FIXTURE(Asking, "a node that starts waits for all but one, unless they are given up") {
  others = {{2, {}}, {3, {}}};
  CHECK_THROWS_WITH(check(), doctest::Contains("waits for node4, node5"));
  SUBCASE("one more answers") { others[5] = {}; }
  SUBCASE("one is given up") { node.contact->given_up = {"node4"}; }
  CHECK_NOTHROW(check());
}

TEST_CASE_FIXTURE(Asking, "one node that is in touch is enough, and a frozen one delays nothing") {
  others = {{2, {.frozen = true}}, {3, {.in_touch = true}}};
  const Instant start = env.now();
  check();
  CHECK(env.now() == start);
}

TEST_CASE_FIXTURE(Asking, "the nodes that were up last need no others") {
  node.contact->confirm(env.now(), {id_of_node(1), id_of_node(2)});
  others[2] = {.companions = {id_of_node(1), id_of_node(2)}};
  CHECK_NOTHROW(check());
  SUBCASE("unless one of them went on with a third") { others[2].companions[0] = id_of_node(3); }
  SUBCASE("unless one of them has restarted") { others[2].companions.clear(); }
  SUBCASE("unless it was alone") { node.contact->confirm(env.now(), {id_of_node(1)}); }
  SUBCASE("unless it has helped another to start") { node.contact->note_witnessed(id_of_node(3)); }
  SUBCASE("unless one of them is down") { others.clear(); }
  CHECK_THROWS_WITH(check(), doctest::Contains("waits for"));
}

TEST_CASE_FIXTURE(Asking, "a node that lost touch while it waited for ZooKeeper needs witnesses") {
  const std::set<NodeId> companions{id_of_node(1), id_of_node(2)};
  node.contact->confirm(env.now(), companions);
  zookeeper.before_sync = [this] { return env.sleep(directory_lease); };
  CHECK_THROWS_WITH(env.finish(refresh_directory(node)), doctest::Contains("waits for"));
  CHECK(node.contact->companions() == companions);
}

TEST_CASE_FIXTURE(Asking, "a witness that is ahead of ZooKeeper stops the node") {
  SUBCASE("by a commit") { others[3] = {.last_event = 1}; }
  SUBCASE("by permissions") { others[3] = {.directory_revision = 1}; }
  CHECK_THROWS_WITH(check(), doctest::Contains("lacks changes that node3 has"));
}

TEST_CASE_FIXTURE(Asking, "begun work goes on only while nearly all know of no newer permissions") {
  node.access->learn({.revision = 7});
  node.contact->confirm(env.now(), {});
  others = {{2, {.directory_revision = 7}}, {3, {.directory_revision = 6}}};
  CHECK_FALSE(may_finish_work());
  others[4] = {.directory_revision = 7};
  CHECK(may_finish_work());
  SUBCASE("until one knows of newer") { others[4] = {.directory_revision = 8}; }
  SUBCASE("for an hour") { env.finish(env.sleep(std::chrono::hours(1))); }
  CHECK_FALSE(may_finish_work());
}

}  // namespace hh
