#include "runtime/engine/write/part_rewriter.hpp"

#include <arrow/array/array_base.h>
#include <arrow/compare.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include "runtime/engine/write/row_sorter.hpp"
#include "runtime/model/types/take_rows.hpp"
#include "runtime/query/row_filter.hpp"

namespace hh {
namespace {

constexpr std::size_t sort_memory_bytes = 32 * mib;

// How many of these ordered rows belong in the next part. The last, which tend to be the recent
// ones, go to ever smaller parts, so that replacing them rewrites little.
std::uint64_t rows_of_next_part(std::uint64_t rows_left) {
  constexpr std::uint64_t fewest_worth_cutting = 8192;
  return rows_left < fewest_worth_cutting ? rows_left : rows_left - rows_left / 8;
}

// Where to end a part near row `wanted`, so that no value of the ordered `column` is in two parts:
// at the start of that row's value, or else at its end.
std::int64_t edge_near(const arrow::Array& column, std::int64_t wanted) {
  const auto options = arrow::EqualOptions::Defaults().nans_equal(true);
  const auto same = [&](std::int64_t row) {
    return column.RangeEquals(row, row + 1, wanted, column, options);
  };
  std::int64_t edge = wanted;
  while (edge > 0 && same(edge - 1)) --edge;
  if (edge > 0) return edge;
  for (edge = wanted; edge < column.length() && same(edge);) ++edge;
  return edge;
}

}  // namespace

PartRewriter::PartRewriter(const Node& node, Inbox<ReadBlock>& reader, AttemptRef attempt,
                           TableVersion table, std::vector<const Part*> parts)
    : node_(node),
      reader_(reader),
      attempt_(std::move(attempt)),
      everything_{std::move(table),
                  std::move(parts),
                  {attempt_->layout->schema, {}, attempt_->layout->schema},
                  Pace::one_by_one} {}

Future<> PartRewriter::for_each_block(std::function<Future<>(Batch)> take) {
  ReadTotals totals;
  RowScan scan(node_, reader_, everything_, totals);
  while (true) {
    const Batch rows = co_await scan.next();
    if (!rows) co_return;
    const auto taken = take(rows);
    co_await taken;
  }
}

Future<std::uint64_t> PartRewriter::remove_matches(Predicate where) {
  const Schema& schema = attempt_->layout->schema;
  const Part& before = *everything_.parts.at(0);
  ScanRequest matching = everything_;
  matching.selection.where = where;
  const auto counted = count_matches(node_, reader_, matching);
  const std::uint64_t matches = co_await counted;
  if (matches == 0 || matches == before.rows) co_return matches;

  const std::function<Future<>(Batch)> keep_others = [&](Batch rows) -> Future<> {
    co_await run_on(node_.env.compute,
                    [&] { rows = take_rows(rows, rows_not_matching(where, schema, rows)); });
    co_await write(rows);
  };
  const auto kept = for_each_block(keep_others);
  co_await kept;
  co_await end_part();
  for (Part& part : written_) part.sorted_by = before.sorted_by;
  co_return matches;
}

Future<> PartRewriter::merge(std::vector<ColumnId> order) {
  const auto written = order.empty()
                           ? for_each_block([this](Batch rows) { return write(std::move(rows)); })
                           : write_in_order(order);
  co_await written;
  co_await end_part();
  for (Part& part : written_) {
    part.compacted = true;
    part.sorted_by = order;
  }
}

Future<> PartRewriter::write_in_order(std::vector<ColumnId> order) {
  std::vector<int> keys;
  keys.reserve(order.size());
  for (const ColumnId id : order) {
    keys.push_back(static_cast<int>(attempt_->layout->schema.index_of(id)));
  }
  RowSorter sorter(keys, sort_memory_bytes,
                   [this] { return unnamed_file(node_.env, node_.folder); });
  std::uint64_t rows_left = 0;
  const auto added = for_each_block([&](const Batch& rows) {
    rows_left += static_cast<std::uint64_t>(rows->num_rows());
    return run_on(node_.env.compute, [&sorter, rows] { sorter.add(rows); });
  });
  co_await added;

  std::uint64_t left_at_cut = rows_left - rows_of_next_part(rows_left);
  while (true) {
    Batch rows = co_await run_on(node_.env.compute, [&] { return sorter.next(); });
    if (!rows) co_return;
    while (rows->num_rows() > 0) {
      const std::int64_t size = rows->num_rows();
      const auto wanted = static_cast<std::int64_t>(rows_left - std::min(rows_left, left_at_cut));
      std::int64_t end = size;
      if (wanted < size) {
        end = co_await run_on(node_.env.compute,
                              [&] { return edge_near(*rows->column(keys[0]), wanted); });
      }
      const auto written = write(rows->Slice(0, end));
      co_await written;
      rows = rows->Slice(end);
      rows_left -= static_cast<std::uint64_t>(end);
      if (end == size) break;
      co_await end_part();
      left_at_cut = rows_left - rows_of_next_part(rows_left);
    }
  }
}

Future<> PartRewriter::write(Batch rows) {
  const auto count = static_cast<std::size_t>(rows->num_rows());
  const auto bytes = static_cast<std::size_t>(unwrap(arrow::util::ReferencedBufferSize(*rows)));
  waiting_.add(std::make_shared<ArrivedRows>(std::move(rows), bytes, unwatched_), 0, count);
  while (waiting_.fills_block()) co_await write_block(false);
}

Future<> PartRewriter::end_part() {
  if (open_ || waiting_.rows() > 0) co_await write_block(true);
}

Future<> PartRewriter::write_block(bool ends_part) {
  if (!open_)
    open_ = std::make_unique<OutgoingPart>(node_, attempt_, everything_.parts.front()->cell);
  const CellRows block = waiting_.take_block();
  co_await run_on(node_.env.compute, [&] {
    if (block.rows() > 0) open_->add_block(block.load(attempt_->arrow_schema));
    if (ends_part || open_->is_full()) open_->finish();
  });
  co_await open_->send();
  if (const auto& finished = open_->finished()) {
    written_.push_back(*finished);
    open_.reset();
  }
}

}  // namespace hh
