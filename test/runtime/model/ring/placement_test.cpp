#include "runtime/model/ring/placement.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <random>

#include "runtime/model/ring/layout_choice.hpp"
#include "runtime/model/ring/movement.hpp"
#include "test/runtime/model/ring/test_rings.hpp"

namespace hh {
namespace {

using Nodes = std::vector<NodeId>;

Layout layout_with(const std::vector<std::uint32_t>& buckets, std::size_t replicas) {
  Layout layout{.replicas = static_cast<std::uint32_t>(replicas)};
  for (const std::uint32_t count : buckets) layout.keys.push_back({{}, {{Kind::int64}, count}});
  return layout;
}

bool has(const Nodes& nodes, NodeId node) { return std::ranges::count(nodes, node) == 1; }

void check_promises(const Ring& ring, const Layout& layout, const Cell& cell, PartId part,
                    const std::set<NodeId>& live) {
  const Nodes ranked = ranked_nodes(ring, layout, cell, part);
  REQUIRE(std::set(ranked.begin(), ranked.end()).size() == ring.members.size());
  const Nodes wanted = wanted_nodes(ring, layout, cell, part);
  REQUIRE(wanted == Nodes(ranked.begin(), ranked.begin() + layout.replicas));
  for (std::size_t k = 0; k < cell.size(); ++k) {
    REQUIRE(has(wanted, ring.owner(layout.keys[k].sharding.buckets(), cell[k]).id));
  }
  if (!cell.empty()) REQUIRE(wanted_nodes(ring, layout, cell, {1, 2}) == wanted);

  if (live.size() < layout.replicas) {
    REQUIRE_THROWS_WITH(live_holders(ring, layout, cell, part, live), doctest::Contains("live"));
    return;
  }
  Nodes expected = ranked;
  std::erase_if(expected, [&](NodeId node) { return !live.contains(node); });
  expected.resize(layout.replicas);
  REQUIRE(live_holders(ring, layout, cell, part, live) == expected);
  const NodeId writer = writer_of(ring, layout, cell.empty() ? Bucket{} : cell[0], live);
  REQUIRE(live.contains(writer));
  if (cell.size() == 1 || (!cell.empty() && live.contains(ranked[0]))) {
    REQUIRE(writer == expected[0]);
  }
}

}  // namespace

TEST_CASE("locality and copies hold for 1-64 nodes, 0-4 keys and every number of replicas") {
  std::mt19937_64 random(1);
  Ring ring;
  const auto join = [&] {
    const double weight = 0.5 * static_cast<double>(1 + random() % 6);
    ring = ring.with({{random(), random()}, std::to_string(ring.epoch), weight});
  };
  for (std::size_t nodes = 1; nodes <= 64; ++nodes) {
    join();
    join();
    ring = ring.without(ring.members[random() % ring.members.size()].id);
    for (std::size_t keys = 0; keys <= 4; ++keys) {
      for (std::size_t replicas = std::max<std::size_t>(keys, 1); replicas <= nodes; ++replicas) {
        INFO(nodes, " nodes, ", keys, " keys, ", replicas, " replicas");
        std::vector<std::uint32_t> buckets(keys);
        for (std::uint32_t& count : buckets) count = 1U << random() % (keys == 1 ? 13 : 5);
        const Layout layout = layout_with(buckets, replicas);
        std::set<NodeId> live;
        for (const Member& member : ring.members) {
          if (random() % 5 != 0) live.insert(member.id);
        }
        const Cell cell = layout.cell_at(static_cast<CellIndex>(random() % layout.cell_count()));
        check_promises(ring, layout, cell, {random(), random()}, live);
      }
    }
  }
}

TEST_CASE("rendezvous follows the weights, and a joiner takes parts only for itself") {
  const Ring ring = ring_of({1, 2, 3, 4});
  const Ring grown = ring.with(test_member(5, 10));
  const Layout layout = layout_with({}, 1);
  std::map<std::uint64_t, double> parts;
  for (std::uint64_t i = 0; i < 20'000; ++i) {
    const NodeId before = wanted_nodes(ring, layout, {}, {0, i})[0];
    const NodeId after = wanted_nodes(grown, layout, {}, {0, i})[0];
    REQUIRE((after == before || after.low == 5));
    ++parts[after.low];
  }
  for (const Member& member : grown.members) {
    CHECK(parts[member.id.low] == doctest::Approx(1000 * member.weight).epsilon(0.08));
  }
}

// Computed apart from this code, with a floating-point logarithm. If it fails, data would move.
TEST_CASE("the ranking is the same on every machine and in every version") {
  const Ring ring = ring_of({1, 2, 1, 0.5, 3, 1});
  const auto order = [&](const Layout& layout, const Cell& cell, PartId part) {
    std::string numbers;
    for (const NodeId node : ranked_nodes(ring, layout, cell, part)) {
      numbers += std::to_string(node.low);
    }
    return numbers;
  };
  CHECK(order(layout_with({}, 1), {}, {1, 2}) == "513264");
  CHECK(order(layout_with({}, 1), {}, {3, 4}) == "625134");
  CHECK(order(layout_with({}, 1), {}, {5, 6}) == "265314");
  REQUIRE(ring.owner(1, {}).name == "n5");
  CHECK(order(layout_with({1, 1}, 2), Cell(2), {}) == "526314");
}

TEST_CASE("a join or a leave moves at most 1.3x the least possible bytes, on 3-32 nodes") {
  const Schema schema{{{ColumnId{1}, "a"}, {ColumnId{2}, "b"}, {ColumnId{3}, "c"}}};
  double worst = 0;
  for (std::size_t nodes = 3; nodes < 32; ++nodes) {
    const Ring small = even_ring(nodes);
    const Ring large = small.with(test_member(100));
    const Ring shrunk = large.with_leaver(large.members[nodes / 2].id);
    LayoutRequest request;
    for (const Column& key : schema.columns) {
      request.shard_by.push_back(key.name);
      const Layout layout = choose_layout(schema, request, small, nullptr).layout;
      for (const auto& [before, after] : {std::pair(&small, &large), std::pair(&large, &shrunk)}) {
        Movement movement;
        for (CellIndex index = 0; index < layout.cell_count(); ++index) {
          const Cell cell = layout.cell_at(index);
          movement.add(1, wanted_nodes(*before, layout, cell, {}),
                       wanted_nodes(*after, layout, cell, {}));
        }
        if (movement.bytes() == 0) continue;
        const double ratio =
            static_cast<double>(movement.bytes()) / static_cast<double>(movement.least_bytes());
        CHECK_MESSAGE(ratio <= 1.3, nodes, " nodes, keys: ", layout.keys.size(),
                      ", join: ", before == &small, ", ", movement.bytes(), " of ",
                      layout.cell_count());
        worst = std::max(worst, ratio);
      }
    }
  }
  MESSAGE("at worst ", worst, "x");
}

TEST_CASE("a leaver is still found but is wanted for nothing, and cannot come back") {
  const Member leaver = test_member(2);
  const Ring ring = even_ring(3).with_leaver(leaver.id);
  CHECK(ring.member(leaver.id) == leaver);
  CHECK_FALSE(has(ranked_nodes(ring, layout_with({4}, 2), {Bucket{1}}, {}), leaver.id));
  CHECK(ring.with(leaver) == ring);
  CHECK_THROWS_WITH(ring.forgetting(leaver.id).with(leaver), doctest::Contains("was removed"));
}

TEST_CASE("a ring with too few nodes wants them all") {
  CHECK(wanted_nodes(even_ring(2), layout_with({4, 4, 4}, 3), Cell(3), {}).size() == 2);
  CHECK_THROWS_AS(writer_of(even_ring(2), layout_with({4}, 2), {}, {}), Error);
}

}  // namespace hh
