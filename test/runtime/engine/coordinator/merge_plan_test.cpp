#include "runtime/engine/coordinator/merge_plan.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <list>

namespace hh {
namespace {

// A table whose rows take ten bytes each, and whose merges need no files.
class PlannedTable {
 public:
  explicit PlannedTable(std::size_t keys = 0) {
    Layout layout;
    layout.keys.assign(keys, {{}, {{Kind::int64}, 8}});
    table.layout = std::make_shared<Layout>(layout);
  }

  Part& add(std::uint64_t rows) {
    ++commits_;
    Part& part = parts_.emplace_back(
        Part{.id = {commits_, 0}, .transaction = {commits_, 0}, .rows = rows, .bytes = 10 * rows});
    table.sets.push_back({&part});
    return part;
  }

  void add_segment(std::uint64_t rows) {
    const Part run{.rows = rows, .bytes = 10 * rows, .kind = PartKind::sorted};
    table.sets.push_back({nullptr, std::make_shared<Segment>(Segment{
                                       .id = {++commits_, 0}, .seats = seats, .parts = {run}})});
  }

  std::vector<Merge> plan(MergeScope scope, const std::vector<ColumnId>& order = {}) const {
    return plan_merges(table, order, seats, scope);
  }

  // Gives the rows that it wrote.
  std::uint64_t merge(MergeScope scope) {
    std::uint64_t written = 0;
    for (const Merge& each : plan(scope)) {
      const std::uint64_t rows = total_rows(each.inputs);
      std::erase_if(table.sets, [&](const RowSet& set) {
        return std::ranges::count(each.inputs, set.id(), &RowSet::id) > 0;
      });
      if (each.kind == Merge::Kind::fresh) add(rows).compacted = true;
      if (each.kind != Merge::Kind::fresh) add_segment(rows);
      written += rows;
    }
    return written;
  }

  Snapshot table;
  Seats seats;

 private:
  std::list<Part> parts_;
  std::uint64_t commits_ = 0;
};

}  // namespace

TEST_CASE("in the background, parts and segments stay few and no row is rewritten often") {
  constexpr std::uint64_t appends = 10'000;
  for (const auto& [keys, rows, scope] : {std::tuple{0U, 100U, MergeScope::overdue},
                                          {3U, 1000U, MergeScope::overdue},
                                          {3U, 100U, MergeScope::settle}}) {
    PlannedTable planned(keys);
    std::uint64_t written = 0;
    std::size_t most_sets = 0;
    for (std::uint64_t i = 0; i < appends; ++i) {
      planned.add(rows);
      written += planned.merge(scope);
      most_sets = std::max(most_sets, planned.table.sets.size());
    }
    CHECK(most_sets < 30);
    CHECK(written < 12 * appends * rows);
  }
}

TEST_CASE("a few rows wait while a table is written, and are sorted once it is quiet") {
  PlannedTable planned(2);
  planned.add_segment(10'000'000);
  planned.add(1000);
  CHECK(planned.merge(MergeScope::overdue) == 0);
  CHECK(unsorted_rows(planned.table) == 1000);
  CHECK(planned.merge(MergeScope::settle) == 1000);
  CHECK(unsorted_rows(planned.table) == 0);
  CHECK(planned.plan(MergeScope::settle).empty());
  planned.add(1'000'000);
  CHECK(planned.merge(MergeScope::overdue) == 1'001'000);
}

TEST_CASE("a segment is moved when the ring has changed, and sorted again for another order") {
  PlannedTable planned(2);
  planned.add_segment(1000);
  CHECK(planned.plan(MergeScope::useful).empty());
  planned.seats.nodes.push_back({1, 1});
  CHECK(planned.plan(MergeScope::overdue).at(0).kind == Merge::Kind::refit);
  CHECK(planned.plan(MergeScope::overdue, {ColumnId{1}}).at(0).kind == Merge::Kind::sort);
}

TEST_CASE(
    "with no key, full parts are left alone unless they are out of order, or all are asked for") {
  PlannedTable planned;
  const PartId unordered = planned.add(10'000'000).id;
  planned.add(10'000'000).sorted_by = {ColumnId{1}};
  CHECK(planned.plan(MergeScope::useful).empty());
  CHECK(planned.plan(MergeScope::all).at(0).inputs.size() == 2);
  for (const MergeScope scope : {MergeScope::useful, MergeScope::overdue}) {
    const std::vector<RowSet> inputs = planned.plan(scope, {ColumnId{1}}).at(0).inputs;
    CHECK(inputs.size() == 1);
    CHECK(inputs.front().id() == unordered);
  }
}

TEST_CASE("many parts are merged in bounded groups") {
  PlannedTable planned;
  for (int i = 0; i < 100; ++i) planned.add(2'000'000);
  const auto merges = planned.plan(MergeScope::useful);
  CHECK(merges.size() == 4);
  CHECK(merges.front().inputs.size() == 27);
}

}  // namespace hh
