#include <doctest/doctest.h>

#include "test/runtime/engine/repair/repaired_cluster.hpp"

namespace hh {
namespace {

Version sweep_node(RepairedCluster& cluster, std::size_t node, bool cautious = true) {
  const Version newest = cluster.current(cluster.table).version;
  return cluster.env.finish(cluster.upkeep[node].sweeper.sweep(cluster.table, newest, cautious));
}

}  // namespace

TEST_CASE("a sweep leaves exactly the parts of the versions that are retained or being read") {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    RepairedCluster cluster(seed);
    std::map<PartId, Part> parts;
    std::map<PartId, Version> last_in;
    std::map<Version, std::set<PartId>> versions{{Version{1}, {}}};
    std::multimap<Version, Holds::Hold> reads;
    Version oldest{1};
    for (int step = 0; step < 30; ++step) {
      INFO("seed ", seed, ", step ", step);
      auto [newest, live] = std::pair<Version, std::set<PartId>>(*versions.rbegin());
      const Version retained{raw(oldest) + cluster.below(raw(newest) - raw(oldest) + 1)};
      const std::size_t action = cluster.below(6);
      if (action <= 1) {
        oldest = retained;
        cluster.expire_before(oldest);
      } else if (action == 2) {
        Proposal rollback = cluster.propose(cluster.table, Change::ROLLBACK);
        for (const PartId id : std::exchange(live, versions[retained])) {
          if (!live.contains(id)) rollback.manifest.removed.push_back(id);
        }
        for (const PartId id : live) {
          if (!versions[newest].contains(id)) rollback.manifest.added.push_back(parts[id]);
        }
        cluster.commit(rollback);
      } else {
        if (action > 3) live.clear();
        const Part part = cluster.publish(action > 3 ? Change::OVERWRITE : Change::APPEND);
        cluster.place(part, {0});
        parts[part.id] = part;
        live.insert(part.id);
      }
      versions[next(newest)] = live;
      for (const PartId id : live) last_in[id] = next(newest);

      if (cluster.below(4) == 0) reads.clear();
      if (cluster.below(2) == 0) {
        const Node& reader = cluster.sites[cluster.below(4)].node;
        reads.emplace(retained, reader.holds->take(cluster.table, retained));
      }
      const Version first = reads.empty() ? oldest : std::min(oldest, reads.begin()->first);
      REQUIRE(sweep_node(cluster, 0) == first);
      for (const auto& each : parts)
        REQUIRE(cluster.holders(each.second).contains(0) == (last_in[each.first] >= first));
    }
  }
}

TEST_CASE("a part that a compaction has replaced") {
  RepairedCluster cluster;
  const Part replaced = cluster.publish();
  cluster.place(replaced, {0});
  Holds::Hold read = cluster.sites[1].node.holds->take(cluster.table, Version{2});
  Proposal compaction = cluster.propose(cluster.table, Change::COMPACT);
  cluster.add_part(compaction);
  compaction.manifest.added.back().origins = {Version{2}, Version{2}};
  compaction.manifest.removed = {replaced.id};
  compaction.manifest.replaces_from = Version{1};
  compaction.moved_rows = replaced.rows;
  const auto stays_after_grace = [&] {
    sweep_node(cluster, 0);
    REQUIRE(cluster.holders(replaced).contains(0));
    cluster.wait(RepairedCluster::replaced_grace);
    sweep_node(cluster, 0);
    return cluster.holders(replaced).contains(0);
  };

  SUBCASE("goes after its grace, once no read from before holds it") {
    const Commit made = cluster.commit(compaction);
    CHECK(made.kept_bytes == compaction.manifest.added.back().bytes);
    CHECK(stays_after_grace());
    read.reset();
    sweep_node(cluster, 0);
    CHECK(cluster.holders(replaced).empty());
    CHECK(cluster.sites[1].node.holds->take(cluster.table, Version{2}));
  }
  SUBCASE("stays for the versions that its successor cannot serve") {
    read.reset();
    compaction.manifest.replaces_from = Version{3};
    cluster.commit(compaction);
    CHECK(stays_after_grace());
  }
}

TEST_CASE("of an expired part") {
  RepairedCluster cluster;
  const Part expired = cluster.publish();
  const auto nodes = cluster.ranked(expired);
  cluster.publish(Change::OVERWRITE);

  SUBCASE("a copy waits for a silent node, which may be reading it, unless a user insists") {
    cluster.place(expired, {0});
    cluster.expire_before(Version{3});
    cluster.sites[1].answers = false;
    CHECK_FALSE(cluster.env.finish(cluster.upkeep[0].sweeper.round(cluster.tables())));
    CHECK(cluster.holders(expired).contains(0));
    CHECK(sweep_node(cluster, 0, false) == Version{3});
    CHECK(cluster.holders(expired).empty());
  }
  SUBCASE("a copy goes, but not the files of a publish that has yet to commit") {
    cluster.place(expired, {0});
    Proposal open = cluster.propose(cluster.table, Change::APPEND);
    const Part pending = cluster.add_part(open);
    cluster.place(pending, {0});
    cluster.expire_before(Version{3});
    CHECK(cluster.env.finish(cluster.upkeep[0].sweeper.round(cluster.tables())));
    CHECK(cluster.holders(expired).empty());
    CHECK(cluster.holders(pending).contains(0));
  }
  SUBCASE("no copy is fetched again from a node that has yet to sweep") {
    cluster.round(nodes[0]);
    cluster.place(expired, {nodes[1]});
    cluster.expire_before(Version{3});
    sweep_node(cluster, nodes[0]);
    cluster.wait(std::chrono::minutes(2));
    cluster.round(nodes[0]);
    CHECK(cluster.holders(expired) == RepairedCluster::Nodes{nodes[1]});
  }
}

}  // namespace hh
