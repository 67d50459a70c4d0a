#include "runtime/model/ring/placement.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <numeric>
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

Part part_in(const Cell& cell, PartId id) { return {.id = id, .box = {cell}}; }

bool has(const Nodes& nodes, NodeId node) { return std::ranges::count(nodes, node) == 1; }

void check_promises(const Ring& ring, const Layout& layout, const Cell& cell, PartId part,
                    const std::set<NodeId>& live) {
  const Nodes ranked = ranked_nodes(ring, layout, part_in(cell, part));
  REQUIRE(std::set(ranked.begin(), ranked.end()).size() == ring.members.size());
  const Nodes wanted = wanted_nodes(ring, layout, part_in(cell, part));
  REQUIRE(wanted == Nodes(ranked.begin(), ranked.begin() + layout.replicas));
  for (std::size_t k = 0; k < cell.size(); ++k) {
    REQUIRE(has(wanted, ring.owner(layout.keys[k].sharding.buckets(), cell[k]).id));
  }
  if (!cell.empty()) REQUIRE(wanted_nodes(ring, layout, part_in(cell, {1, 2})) == wanted);

  if (live.size() < layout.replicas) {
    REQUIRE(wanted_among(ring, layout, part_in(cell, part), live).size() == live.size());
    return;
  }
  Nodes expected = ranked;
  std::erase_if(expected, [&](NodeId node) { return !live.contains(node); });
  expected.resize(layout.replicas);
  REQUIRE(wanted_among(ring, layout, part_in(cell, part), live) == expected);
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
    const NodeId before = wanted_nodes(ring, layout, part_in({}, {0, i}))[0];
    const NodeId after = wanted_nodes(grown, layout, part_in({}, {0, i}))[0];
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
    for (const NodeId node : ranked_nodes(ring, layout, part_in(cell, part))) {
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
      const Layout chosen = choose_layout(schema, request, small, nullptr).layout;
      const Layout layout = coarsened(chosen, publishing_grid(chosen, nodes));
      for (const auto& [before, after] : {std::pair(&small, &large), std::pair(&large, &shrunk)}) {
        Movement movement;
        for (CellIndex index = 0; index < layout.cell_count(); ++index) {
          const Cell cell = layout.cell_at(index);
          movement.add(1, wanted_nodes(*before, layout, part_in(cell, {})),
                       wanted_nodes(*after, layout, part_in(cell, {})));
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

TEST_CASE("every row of a segment has its copies on distinct nodes, in distinct zones") {
  std::mt19937_64 random(2);
  for (int round = 0; round < 400; ++round) {
    const std::size_t keys = 2 + random() % 3;
    const std::size_t replicas = keys + random() % 2;
    const std::size_t nodes = replicas + random() % 30;
    const std::size_t zones = 1 + random() % std::min<std::size_t>(nodes, 5);
    INFO(nodes, " nodes, ", zones, " zones, ", keys, " keys, ", replicas, " replicas");
    const Ring ring = zoned_ring(nodes, zones);
    const Layout layout =
        layout_with(std::vector<std::uint32_t>(keys, 1U << random() % 7), replicas);
    const Seats seats = seats_in(ring, layout);
    const auto check_spread = [&](const Nodes& holders) {
      std::set<std::string> found;
      for (const NodeId node : holders) found.insert(ring.member(node).zone);
      REQUIRE(std::set(holders.begin(), holders.end()).size() >= replicas);
      REQUIRE(found.size() >= std::min(replicas, zones));
    };
    for (int row = 0; row < 20; ++row) {
      Cell cell;
      Nodes holders;
      for (std::size_t k = 0; k < keys; ++k) {
        cell.push_back(static_cast<Bucket>(random() % layout.keys[k].sharding.buckets()));
        holders.push_back(seats.owner(k, cell[k]));
      }
      std::vector<std::uint16_t> guards;
      GuardRule(seats, replicas, cell[0]).guards_of(cell, guards);
      for (const std::uint16_t guard : guards) {
        REQUIRE(std::ranges::count(holders, seats.nodes[guard]) == 0);
        holders.push_back(seats.nodes[guard]);
      }
      check_spread(holders);
      check_spread(wanted_nodes(ring, layout, part_in(cell, {})));
      check_spread(wanted_nodes(ring, layout, {.id = {random(), 1}, .box = Box::of_all(layout)}));
    }
  }
}

TEST_CASE("guards cost what chance says, and on 32 nodes no node is much fuller than the mean") {
  for (const auto& [nodes, copies] : {std::pair{4U, 3.69}, {8U, 3.36}, {32U, 3.09}}) {
    const Layout layout = layout_with({2 * nodes, 2 * nodes, 2 * nodes}, 3);
    const Seats seats = seats_in(even_ring(nodes), layout);
    std::vector<double> held(nodes);
    std::vector<GuardRule> rules;
    rules.reserve(2 * nodes);
    for (std::uint16_t b = 0; b < 2 * nodes; ++b) rules.emplace_back(seats, 3, Bucket{b});
    for (CellIndex index = 0; index < layout.cell_count(); ++index) {
      const Cell cell = layout.cell_at(index);
      std::vector<std::uint16_t> holders;
      rules[raw(cell[0])].guards_of(cell, holders);
      for (std::size_t k = 0; k < 3; ++k) holders.push_back(seats.owners[k][raw(cell[k])]);
      for (const std::uint16_t node : holders)
        held[node] += 1 / static_cast<double>(layout.cell_count());
    }
    CHECK(std::reduce(held.begin(), held.end()) == doctest::Approx(copies).epsilon(0.002));
    CHECK(std::ranges::max(held) < 1.15 * copies / nodes);
  }
}

// If it fails, stored guards could no longer be rebuilt.
TEST_CASE("a row's guards are the first spare owners of the buckets after its own") {
  const Seats seats{{{0, 1}, {0, 2}, {0, 3}, {0, 4}}, {0, 0, 0, 0}, {{0, 2, 1, 3}, {0, 2, 1, 3}}};
  const auto guards = [&](std::uint16_t a, std::uint16_t b) {
    std::vector<std::uint16_t> found;
    GuardRule(seats, 3, Bucket{a}).guards_of(Cell{Bucket{a}, Bucket{b}}, found);
    return found;
  };
  CHECK(guards(0, 0) == std::vector<std::uint16_t>{2, 1});
  CHECK(guards(0, 1) == std::vector<std::uint16_t>{1});
  CHECK(guards(3, 1) == std::vector<std::uint16_t>{0});
}

TEST_CASE("a run has one holder, and a copy for each replica while that one is away") {
  const Ring ring = even_ring(5);
  const Layout layout = layout_with({8, 8}, 3);
  const NodeId holder = ring.members[2].id;
  const Part run{.box = Box::of_bucket(layout, 1, Bucket{5}), .holder = holder};
  CHECK(wanted_nodes(ring.with(test_member(9)), layout, run) == Nodes{holder});
  CHECK(wanted_nodes(ring.with_leaver(holder), layout, run).size() == 3);
  const std::set<NodeId> others{{0, 1}, {0, 2}, {0, 4}, {0, 5}};
  CHECK(wanted_among(ring, layout, run, others).size() == 3);
  CHECK(has_enough_copies(layout, run, {holder}));
  CHECK_FALSE(has_enough_copies(layout, run, {{0, 1}, {0, 2}}));
}

TEST_CASE("a leaver is still found but is wanted for nothing, and cannot come back") {
  const Member leaver = test_member(2);
  const Ring ring = even_ring(3).with_leaver(leaver.id);
  CHECK(ring.member(leaver.id) == leaver);
  CHECK_FALSE(has(ranked_nodes(ring, layout_with({4}, 2), part_in({Bucket{1}}, {})), leaver.id));
  CHECK(ring.with(leaver) == ring);
  CHECK_THROWS_WITH(ring.forgetting(leaver.id).with(leaver), doctest::Contains("was removed"));
}

TEST_CASE("a ring with too few nodes wants them all") {
  CHECK(wanted_nodes(even_ring(2), layout_with({4, 4, 4}, 3), part_in(Cell(3), {})).size() == 2);
  CHECK_THROWS_AS(writer_of(even_ring(2), layout_with({4}, 2), {}, {}), Error);
}

}  // namespace hh
