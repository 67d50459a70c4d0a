#include "runtime/engine/read/plan.hpp"

#include <doctest/doctest.h>

#include <deque>

namespace hh {
namespace {

// Two keys of eight buckets on four nodes, with a 1 MiB part in every cell.
struct Grid {
  Grid() {
    Ring ring;
    for (std::uint64_t i = 1; i <= 4; ++i) {
      ring = ring.with({NodeId{i, i}, std::to_string(i)});
      view.live.insert(NodeId{i, i});
    }
    view.ring = std::make_shared<Ring>(ring);
    const Type type{Kind::int64};
    snapshot.layout = std::make_shared<Layout>(
        Layout{{{{ColumnId{1}, "a", type}, {ColumnId{2}, "b", type}}},
               {{ColumnId{1}, ShardingTable(type, 8)}, {ColumnId{2}, ShardingTable(type, 8)}},
               2,
               ColumnId{2}});
    for (CellIndex cell = 0; cell < 64; ++cell) {
      parts.push_back(
          {.id = {cell, 1}, .box = {snapshot.layout->cell_at(cell)}, .rows = 10, .bytes = mib});
      snapshot.sets.push_back({&parts.back()});
    }
  }

  Plan plan(std::string_view where, PlanRequest request = {}) const {
    request.where = Predicate::parse(where, snapshot.layout->schema);
    return plan_read(snapshot, view, request);
  }

  ClusterView view;
  std::deque<Part> parts;
  Snapshot snapshot;
};

}  // namespace

TEST_CASE("partitions hold whole buckets of one owner, packed to the size, and each part once") {
  const Grid grid;
  for (const auto& [size, expected] : {std::pair{128 * mib, 4UL}, {15 * mib, 8UL}, {1UL, 8UL}}) {
    const Plan plan = grid.plan("", {.by = "B", .partition_bytes = size});
    CHECK(plan.partitions.size() == expected);
    std::multiset<PartId> seen;
    for (const Partition& partition : plan.partitions) {
      CHECK(partition.nodes.size() == 3);
      CHECK(partition.parts.size() == 8 * partition.buckets.size());
      for (const PlannedSlice& planned : partition.parts) {
        const Part* part = planned.slice.part;
        CHECK(grid.view.ring->owner(8, part->box.cell[1]).id == partition.nodes.front());
        seen.insert(part->id);
      }
    }
    CHECK(seen.size() == 64);
    CHECK(std::set(seen.begin(), seen.end()).size() == 64);
  }
}

TEST_CASE("a filter chooses the key that it narrows most") {
  const Grid grid;
  const Plan plan = grid.plan("b = 34 and a in (1, 2, 3, 4, 5, 6)");
  CHECK(plan.key == 1);
  REQUIRE(plan.partitions.size() == 1);
  CHECK(plan.partitions[0].buckets == std::vector{Bucket{2017239379 % 8}});
}

TEST_CASE("a part that spans buckets is cut into slices only for a reader who asks for a key") {
  Grid grid;
  const Part& small = grid.parts.emplace_back(
      Part{.id = {99, 1},
           .box = Box::of_all(*grid.snapshot.layout),
           .rows = 5,
           .bytes = 50,
           .bucket_rows = {{5, 0, 0, 0, 0, 0, 0, 0}, {0, 1, 0, 4, 0, 0, 0, 0}}});
  grid.snapshot.sets = {{&small}};
  const auto names_and_rows = [](const Plan& plan) {
    std::map<std::string, std::uint64_t> found;
    for (const Partition& partition : plan.partitions) {
      for (const PlannedSlice& each : partition.parts)
        found[each.slice.name().substr(32)] += each.rows;
    }
    return found;
  };
  using Found = std::map<std::string, std::uint64_t>;
  CHECK(names_and_rows(grid.plan("", {.by = "b"})) == Found{{".1.1", 1}, {".1.3", 4}});
  CHECK(names_and_rows(grid.plan("", {.by = "b", .bucket = 1})) == Found{{".1.1", 1}});
  CHECK(names_and_rows(grid.plan("", {.by = "a"})) == Found{{"", 5}});
  CHECK(names_and_rows(grid.plan("b = 34")) == Found{{"", 5}});
  CHECK(names_and_rows(grid.plan("b > 0")) == Found{{"", 5}});
  CHECK(grid.plan("b > 0").key == std::nullopt);
}

TEST_CASE("a node that is down is not preferred") {
  Grid grid;
  const NodeId owner = grid.plan("b = 34").partitions.at(0).nodes.front();
  grid.view.live.erase(owner);
  CHECK(grid.plan("b = 34").partitions.at(0).nodes.front() != owner);
}

TEST_CASE("a wrong key or bucket is named") {
  const Grid grid;
  CHECK_THROWS_WITH(grid.plan("", {.by = "c"}), doctest::Contains("its keys are 'a', 'b'"));
  CHECK_THROWS_WITH(grid.plan("", {.by = "a", .bucket = 8}), doctest::Contains("0 to 7"));
  CHECK_THROWS_WITH(grid.plan("", {.bucket = 1}), doctest::Contains("--by"));
}

}  // namespace hh
