#include <doctest/doctest.h>

#include <algorithm>
#include <bit>

#include "runtime/net/wire/gossip.hpp"
#include "test/support/simulated_env.hpp"

namespace hh {
namespace {

// Nodes that run the real rounds over real messages, some of which are lost.
class Crowd final : public Peers {
 public:
  explicit Crowd(std::size_t count) : nodes(count, Facts(env)) {}

  Future<Packet> send(const Member& to, Method /*method*/, Packet packet) override {
    if (env.next() % 100 < loss_percent) fail(Code::unavailable, "lost");
    const Message<wire::Gossip> request(packet.body);
    Packet reply = Call<wire::Gossip>::reply(
        [&](auto out) { nodes.at(to.id.low).answer(request.get().getNews(), out.initNews()); });
    bytes += packet.body.size() + reply.body.size();
    co_return reply;
  }

  // Gives the bytes sent.
  std::size_t exchange(std::size_t from, std::size_t to) {
    bytes = 0;
    const auto done = nodes[from].gossip_with(*this, Member{{0, to}});
    env.finish(failure_of(done));
    return bytes;
  }

  int rounds_to_agree() {
    const auto differs = [&](const Facts& node) { return node.digest() != nodes[0].digest(); };
    int rounds = 0;
    for (; std::ranges::any_of(nodes, differs) && rounds < 1000; ++rounds) {
      for (std::size_t i = 0; i < nodes.size(); ++i) {
        exchange(i, (i + 1 + env.next() % (nodes.size() - 1)) % nodes.size());
      }
    }
    return rounds;
  }

  SimulatedEnv env;
  std::vector<Facts> nodes;
  std::uint64_t loss_percent = 0;
  std::size_t bytes = 0;
};

Fact table_fact(std::uint64_t table, std::uint64_t version) {
  return {FactTopic::TABLE, {0, table}, version};
}

}  // namespace

TEST_CASE("news reaches n nodes in O(log n) rounds, though a tenth of the messages are lost") {
  for (const std::size_t count : {10, 100, 1000}) {
    Crowd crowd(count);
    crowd.loss_percent = 10;
    for (Facts& node : crowd.nodes) {
      for (std::uint64_t table = 0; table < 50; ++table) node.learn(table_fact(table, 1));
    }
    crowd.nodes[1].learn(table_fact(7, 2));
    crowd.nodes[2].learn({FactTopic::RING, {}, 9});
    crowd.nodes[3].state(FactTopic::INVENTORY, {1, 3}, "full");
    const int rounds = crowd.rounds_to_agree();
    MESSAGE(count, " nodes: ", rounds, " rounds");
    CHECK(rounds <= std::bit_width(count) + 2);
    for (const Facts& node : crowd.nodes) {
      REQUIRE(node.about(FactTopic::RING).at(0).version == 9);
      REQUIRE(node.about(FactTopic::INVENTORY).at(0).value == "full");
      REQUIRE(std::ranges::max(node.about(FactTopic::TABLE), {}, &Fact::version).subject.low == 7);
    }
  }
}

TEST_CASE("a round costs what differs, and is capped when everything does") {
  for (const std::uint64_t tables : {10, 20'000}) {
    Crowd pair(2);
    for (std::uint64_t table = 0; table < tables; ++table)
      pair.nodes[0].learn(table_fact(table, 1));
    std::size_t largest = 0;
    for (int round = 0; round < 100 && pair.nodes[0].digest() != pair.nodes[1].digest(); ++round) {
      largest = std::max(largest, pair.exchange(round % 2, 1 - round % 2));
    }
    REQUIRE(pair.nodes[1].about(FactTopic::TABLE).size() == tables);
    const std::size_t idle = pair.exchange(0, 1);
    pair.nodes[0].learn(table_fact(3, 2));
    const std::size_t one_commit = pair.exchange(1, 0);
    MESSAGE(tables, " tables: ", idle, " bytes idle, ", one_commit, " for a commit, ", largest);
    CHECK(pair.nodes[0].digest() == pair.nodes[1].digest());
    CHECK(idle < 256);
    CHECK(one_commit < 4 * kib);
    CHECK(largest < 512 * kib);
  }
}

TEST_CASE("a node that has restarted outbids what it said before") {
  Crowd pair(2);
  const Subject self{1, 1};
  pair.nodes[1].learn({FactTopic::INVENTORY, self, 57, "old"});
  for (int round = 0; round < 2; ++round) {
    pair.nodes[0].state(FactTopic::INVENTORY, self, "new");
    pair.exchange(0, 1);
  }
  CHECK(pair.nodes[1].about(FactTopic::INVENTORY).at(0).value == "new");
}

}  // namespace hh
