#include "runtime/engine/coordinator/merge_plan.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <list>

namespace hh {
namespace {

// One cell's parts, of ten bytes a row.
class OneCell {
 public:
  Part& add(std::uint64_t rows) {
    return parts.emplace_back(
        Part{.transaction = {++commits_, 0}, .rows = rows, .bytes = 10 * rows});
  }

  std::vector<std::vector<const Part*>> plan(MergeScope scope,
                                             const std::vector<ColumnId>& order = {}) const {
    Snapshot table;
    for (const Part& part : parts) table.parts.push_back(&part);
    return plan_merges(table, order, scope);
  }

  std::uint64_t merge_what_is_overdue() {
    std::uint64_t written = 0;
    for (const auto& group : plan(MergeScope::overdue)) {
      std::uint64_t rows = 0;
      for (const Part* part : group) rows += part->rows;
      parts.remove_if([&](const Part& part) { return std::ranges::count(group, &part) > 0; });
      add(rows).compacted = true;
      written += rows;
    }
    return written;
  }

  std::list<Part> parts;

 private:
  std::uint64_t commits_ = 0;
};

}  // namespace

TEST_CASE("in the background, parts stay few and no row is rewritten often") {
  constexpr std::uint64_t appends = 20'000;
  OneCell cell;
  std::uint64_t written = 0;
  std::size_t most_parts = 0;
  for (std::uint64_t i = 0; i < appends; ++i) {
    cell.add(100);
    written += cell.merge_what_is_overdue();
    most_parts = std::max(most_parts, cell.parts.size());
  }
  CHECK(most_parts < 30);
  CHECK(written < 12 * 100 * appends);
}

TEST_CASE("full parts are left alone unless they are out of order, or all are asked for") {
  OneCell cell;
  cell.add(10'000'000);
  cell.add(10'000'000).sorted_by = {ColumnId{1}};
  CHECK(cell.plan(MergeScope::useful).empty());
  CHECK(cell.plan(MergeScope::all).at(0).size() == 2);
  for (const MergeScope scope : {MergeScope::useful, MergeScope::overdue}) {
    CHECK(cell.plan(scope, {ColumnId{1}}) ==
          std::vector<std::vector<const Part*>>{{&cell.parts.front()}});
  }
}

TEST_CASE("a large cell is merged in bounded groups") {
  OneCell cell;
  for (int i = 0; i < 100; ++i) cell.add(2'000'000);
  const auto groups = cell.plan(MergeScope::useful);
  CHECK(groups.size() == 4);
  CHECK(groups.front().size() == 27);
}

}  // namespace hh
