#include "runtime/engine/write/part_rewriter.hpp"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/compare.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <unordered_set>

#include "runtime/engine/write/row_sorter.hpp"
#include "runtime/model/types/take_rows.hpp"
#include "runtime/query/row_filter.hpp"

namespace hh {
namespace {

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

Future<> write_in_order(const Node& node, RowSorter& sorter, std::uint64_t rows_left, int first_key,
                        PartStream& out) {
  std::uint64_t left_at_cut = rows_left - rows_of_next_part(rows_left);
  while (true) {
    Batch rows = co_await run_on(node.env.compute, [&] { return sorter.next(); });
    if (!rows) co_return;
    while (rows->num_rows() > 0) {
      const std::int64_t size = rows->num_rows();
      const auto wanted = static_cast<std::int64_t>(rows_left - std::min(rows_left, left_at_cut));
      std::int64_t end = size;
      if (wanted < size) {
        end = co_await run_on(node.env.compute,
                              [&] { return edge_near(*rows->column(first_key), wanted); });
      }
      const auto written = out.write(rows->Slice(0, end));
      co_await written;
      rows = rows->Slice(end);
      rows_left -= static_cast<std::uint64_t>(end);
      if (end == size) break;
      co_await out.end_part();
      left_at_cut = rows_left - rows_of_next_part(rows_left);
    }
  }
}

// A part of a segment is written as its siblings were, so that each can be rebuilt from the others.
PartStream stream_like(const Rewriting& work, const Part& part, const SegmentRef& segment) {
  const Part blank{.box = part.box,
                   .sorted_by = part.sorted_by,
                   .kind = part.kind,
                   .key = part.key,
                   .holder = part.holder};
  if (!segment) return {work.node, work.attempt, blank, work.attempt->layout};
  return {work.node, work.attempt, blank, segment->layout, PartFormat::in(*segment, part.kind)};
}

using RowsToKeep = std::function<std::vector<std::uint32_t>(const Batch& tested)>;

Future<Rewritten> remove_rows(const Rewriting& work, const Part& part, std::uint64_t count,
                              Schema tested, RowsToKeep rows_to_keep) {
  Rewritten result{.deleted_rows = count};
  if (count == 0 || count == part.rows) co_return result;
  const std::vector<Slice> whole{{&part}};
  ReadTotals totals;
  RowScan tested_blocks(work.node, work.reader,
                        {work.table, whole, {tested, {}, tested}, Pace::one_by_one}, totals);
  const std::vector<SegmentRef> segments = work.table.history->segments_with(part.id);
  const SegmentRef segment = segments.empty() ? nullptr : segments.front();
  PartStream out = stream_like(work, part, segment);
  const Rewriting::Take keep_others = [&](Batch rows) -> Future<> {
    const Batch values = co_await tested_blocks.next();
    co_await run_on(work.node.env.compute, [&] { rows = take_rows(rows, rows_to_keep(values)); });
    co_await out.write(rows);
  };
  const auto kept = work.for_each_block(
      whole, segment ? segment->stored_schema() : work.attempt->layout->schema, keep_others);
  co_await kept;
  co_await out.end_part();
  result.parts = out.written();
  co_return result;
}

}  // namespace

Future<> Rewriting::for_each_block(std::vector<Slice> parts, Schema columns, Take take,
                                   std::vector<ColumnId> may_be_coded) const {
  ReadTotals totals;
  const Selection selection{columns, {}, columns, std::move(may_be_coded)};
  RowScan scan(node, reader, {table, std::move(parts), selection, Pace::one_by_one}, totals);
  while (true) {
    const Batch rows = co_await scan.next();
    if (!rows) co_return;
    const auto taken = take(rows);
    co_await taken;
  }
}

Future<> Rewriting::for_each_block_of(const RowSet& set, std::vector<Slice> parts, Schema columns,
                                      Take take, std::vector<ColumnId> may_be_coded) const {
  // Files do not have what is the same for all their rows.
  const auto fill_in = [&](ColumnId id, std::int64_t value) {
    if (!columns.has(id)) return;
    const auto place = static_cast<int>(columns.index_of(id));
    take = [take, place, value, field = to_arrow(columns)->field(place)](const Batch& rows) {
      const auto values = arrow::MakeArrayFromScalar(arrow::Int64Scalar(value), rows->num_rows());
      return take(unwrap(rows->AddColumn(place, field, unwrap(values))));
    };
    columns.columns.erase(columns.columns.begin() + place);
  };
  if (!set.origins.differ()) fill_in(origin_id, static_cast<std::int64_t>(raw(set.origins.first)));
  if (set.fresh != nullptr) fill_in(source_id, source_mark(set.fresh->id_in_images()));
  return for_each_block(std::move(parts), std::move(columns), std::move(take),
                        std::move(may_be_coded));
}

Future<Rewritten> remove_matches(const Rewriting& work, const Part& part, const Predicate& where) {
  // The filter wants today's types, which a segment's files may not have.
  const Schema& schema = work.attempt->layout->schema;
  Schema tested;
  for (const ColumnId id : where.columns()) tested.columns.push_back(schema.column(id));
  const auto counted = count_matches(
      work.node, work.reader, {work.table, {{&part}}, {{}, where, schema}, Pace::one_by_one});
  const std::uint64_t matches = co_await counted;
  const auto removed = remove_rows(work, part, matches, tested, [&](const Batch& values) {
    return rows_not_matching(where, tested, values);
  });
  co_return co_await removed;
}

Future<Rewritten> remove_sources(const Rewriting& work, const Part& part,
                                 const std::vector<PartId>& sources) {
  std::unordered_set<std::int64_t> gone;
  for (const PartId id : sources) gone.insert(source_mark(id));
  const RowsToKeep others = [&gone](const Batch& values) {
    const auto* marks = values->column_data()[0]->GetValues<std::int64_t>(1);
    std::vector<std::uint32_t> rows = every_row(values->num_rows());
    std::erase_if(rows, [&](std::uint32_t row) { return gone.contains(marks[row]); });
    return rows;
  };
  const Schema tested = with_source_column({}).schema;
  std::uint64_t matches = 0;
  const auto counted = work.for_each_block({{&part}}, tested, [&](const Batch& values) {
    return run_on(work.node.env.compute,
                  [&, values] { matches += values->num_rows() - others(values).size(); });
  });
  co_await counted;
  const auto removed = remove_rows(work, part, matches, tested, others);
  co_return co_await removed;
}

Future<Rewritten> keep_rows_as_of(const Rewriting& work, const Part& part, Version version) {
  PartStream out(work.node, work.attempt, {.box = part.box}, work.attempt->layout);
  const auto kept =
      work.for_each_block({{.part = &part, .as_of = version}}, work.attempt->layout->schema,
                          [&](Batch rows) { return out.write(std::move(rows)); });
  co_await kept;
  co_await out.end_part();
  co_return Rewritten{out.written(), part.rows - total_rows(out.written())};
}

Future<Rewritten> merge_fresh_parts(const Rewriting& work, const std::vector<RowSet>& inputs,
                                    const std::vector<ColumnId>& order) {
  const Layout& layout = *work.attempt->layout;
  Part blank{.box = inputs.at(0).fresh->box,
             .compacted = true,
             .sorted_by = order,
             .origins = origins_of(inputs)};
  for (const RowSet& input : inputs) blank.box = blank.box.joined(layout, input.fresh->box);
  const bool has_origins = blank.origins.differ();
  PartStream out(work.node, work.attempt, blank, work.attempt->layout,
                 {.has_origins = has_origins});

  std::vector<int> keys;
  keys.reserve(order.size());
  for (const ColumnId id : order) keys.push_back(static_cast<int>(layout.schema.index_of(id)));
  RowSorter sorter(keys, least_sort_bytes,
                   [&] { return unnamed_file(work.node.env, work.node.folder); });
  std::uint64_t rows_in_all = 0;
  const Rewriting::Take take = [&](const Batch& rows) {
    rows_in_all += static_cast<std::uint64_t>(rows->num_rows());
    if (keys.empty()) return out.write(rows);
    return run_on(work.node.env.compute, [&sorter, rows] { sorter.add(rows); });
  };
  for (const RowSet& input : inputs) {
    const auto read =
        work.for_each_block_of(input, whole_parts(input.parts()),
                               has_origins ? with_origins(layout.schema) : layout.schema, take);
    co_await read;
  }
  if (!keys.empty()) co_await write_in_order(work.node, sorter, rows_in_all, keys.front(), out);
  co_await out.end_part();
  co_return Rewritten{out.written()};
}

Future<Rewritten> copy_run_part(const Rewriting& work, Inbox<ReadRanges>& reader, const Part& part,
                                NodeId holder) {
  const auto reading = read_whole_part(reader, work.table, part, nullptr);
  const Bytes bytes = co_await reading;
  Part moved = part;
  moved.holder = holder;
  moved.original = part.id_in_images();  // So that replicas need not be sent it again.
  const auto stored = store_file(work.node, work.attempt, moved, [bytes](ByteRange range) {
    return bytes.slice(range.offset, range.size);
  });
  Rewritten result;
  result.parts.push_back(co_await stored);
  co_return result;
}

}  // namespace hh
