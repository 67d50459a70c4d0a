#include <doctest/doctest.h>

#include "test/runtime/engine/repair/repaired_cluster.hpp"

namespace hh {
namespace {

using Holders = RepairedCluster::Nodes;

// Each has a sound copy somewhere, and perhaps others, sound or not.
std::vector<Part> scatter_parts(RepairedCluster& cluster) {
  Proposal proposal = cluster.propose(cluster.table, Change::APPEND);
  for (int i = 0; i < 10; ++i) {
    const Part part = cluster.add_part(proposal);
    cluster.place(part, {cluster.below(4)});
    cluster.place_damaged(part, cluster.below(4));
    cluster.place(part, {cluster.below(4)});
  }
  cluster.commit(proposal);
  return proposal.manifest.added;
}

// Only that node hears of it at once.
void change_weight(RepairedCluster& cluster, std::size_t node) {
  Member member = cluster.sites[node].node.self;
  member.weight = 1 + static_cast<double>(cluster.below(20));
  cluster.env.finish(cluster.sites[node].membership.join(member));
  cluster.env.finish(cluster.sites[node].membership.refresh());
}

void checked_round(RepairedCluster& cluster, std::size_t node, const std::vector<Part>& parts) {
  std::vector<Part> held = parts;
  std::erase_if(held, [&](const Part& part) { return !cluster.holders(part).contains(node); });
  cluster.round(node);
  for (const Part& part : held) {
    if (cluster.holders(part).contains(node)) continue;
    REQUIRE(std::ranges::includes(cluster.sound_holders(part), cluster.wanted(part, node)));
  }
}

}  // namespace

TEST_CASE("amid failures, a copy goes only when the wanted ones are sound, and all settles") {
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    CAPTURE(seed);
    RepairedCluster cluster(seed);
    const std::vector<Part> parts = scatter_parts(cluster);
    for (int step = 0; step < 40; ++step) {
      const std::size_t node = cluster.below(4);
      const std::size_t action = cluster.below(10);
      if (action <= 1) cluster.set_up(node, cluster.below(3) > 0);
      if (action == 2) change_weight(cluster, node);
      if (action == 3) cluster.wait(RepairedCluster::grace);
      if (cluster.sites[node].answers) checked_round(cluster, node, parts);
    }
    for (const std::size_t node : RepairedCluster::everyone) cluster.set_up(node, true);
    for (int pass = 0; pass < 3; ++pass) {
      cluster.wait(std::chrono::minutes(2));
      for (const std::size_t node : RepairedCluster::everyone) {
        checked_round(cluster, node, parts);
        cluster.env.finish(cluster.upkeep[node].scrub.verify_all(cluster.tables()));
      }
    }
    for (const Part& part : parts) {
      CHECK(cluster.holders(part) == cluster.wanted(part));
      CHECK(cluster.sound_holders(part) == cluster.wanted(part));
    }
  }
}

TEST_CASE("a surplus copy stays") {
  RepairedCluster cluster;
  const Part part = cluster.publish();
  const auto nodes = cluster.ranked(part);
  const std::size_t surplus = nodes[3];
  cluster.place(part, {nodes[0], surplus});
  const auto stays = [&] {
    cluster.round(surplus);
    return cluster.holders(part).contains(surplus);
  };

  SUBCASE("until a wanted holder has fetched its own") {
    CHECK(stays());
    cluster.round(nodes[1]);
  }
  SUBCASE("until a wanted holder has replaced a damaged one") {
    cluster.place_damaged(part, nodes[1]);
    CHECK(stays());
    cluster.round(nodes[1]);
  }
  SUBCASE("while a wanted holder is silent") {
    cluster.place(part, {nodes[1]});
    cluster.sites[nodes[1]].answers = false;
    CHECK(stays());
    cluster.sites[nodes[1]].answers = true;
  }
  SUBCASE("while the ring is not the one for which the others confirm theirs") {
    cluster.place(part, {nodes[1]});
    Membership& membership = cluster.sites[surplus].membership;
    const Ring later = membership.last_known().ring->without(NodeId{nodes[2], 1});
    const auto tell = [&](std::size_t node) {
      Ring stored = later;
      ++stored.revision;
      cluster.sites[node].membership.learn(stored);
    };
    cluster.after_proof = [&] { tell(surplus); };
    CHECK(stays());
    CHECK(stays());
    cluster.after_proof = nullptr;
    tell(nodes[0]);
    tell(nodes[1]);
  }
  CHECK_FALSE(stays());
  CHECK(cluster.sound_holders(part) == Holders{nodes[0], nodes[1]});
}

TEST_CASE("the next node stands in after the grace period, until the holder is back") {
  RepairedCluster cluster;
  const Part part = cluster.publish();
  const auto nodes = cluster.ranked(part);
  cluster.place(part, cluster.wanted(part));
  cluster.set_up(nodes[0], false);
  cluster.rounds();
  cluster.wait(RepairedCluster::grace - Duration{1});
  cluster.rounds();
  CHECK(cluster.holders(part) == cluster.wanted(part));
  cluster.wait(Duration{1});
  cluster.rounds();
  CHECK(cluster.sound_holders(part) == Holders{nodes[0], nodes[1], nodes[2]});
  cluster.set_up(nodes[0], true);
  cluster.rounds();
  CHECK(cluster.holders(part) == cluster.wanted(part));
}

TEST_CASE("damage is not copied, and a damaged copy stays until there is a better one") {
  RepairedCluster cluster;
  const Part part = cluster.publish();
  const auto nodes = cluster.ranked(part);
  cluster.place_damaged(part, nodes[0]);
  cluster.rounds();
  const ScrubReport report =
      cluster.env.finish(cluster.upkeep[nodes[0]].scrub.verify_all(cluster.tables()));
  REQUIRE(report.faults.size() == 1);
  CHECK(report.faults[0].find(part.id.hex()) != std::string::npos);
  cluster.rounds();
  CHECK(cluster.holders(part) == Holders{nodes[0]});
  CHECK(cluster.upkeep[nodes[1]].copies.inventory().lacking_parts == 1);

  cluster.place(part, {nodes[3]});
  cluster.wait(std::chrono::minutes(2));
  cluster.rounds();
  CHECK(std::ranges::includes(cluster.sound_holders(part), cluster.wanted(part)));
}

TEST_CASE("the scrub finds within its interval the damage that no read has met") {
  RepairedCluster cluster;
  std::vector<Part> parts;
  while (parts.size() < 4) {
    const Part part = cluster.publish();
    cluster.place(part, cluster.wanted(part));
    if (cluster.wanted(part).contains(0)) parts.push_back(part);
  }
  for (const Part& part : parts) cluster.place_damaged(part, 0);
  const auto mended_after = [&](Duration time) {
    cluster.wait(time);
    cluster.env.finish(cluster.upkeep[0].scrub.advance(cluster.tables()));
    cluster.round(0);
    return std::ranges::count_if(
        parts, [&](const Part& part) { return cluster.sound_holders(part).contains(0); });
  };
  CHECK(mended_after({}) == 0);
  CHECK(mended_after(RepairedCluster::scrub_interval * 3 / 8) == 2);
  CHECK(mended_after(RepairedCluster::scrub_interval * 5 / 8) == 4);
}

}  // namespace hh
