#include "runtime/engine/write/part_rewriter.hpp"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/compare.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <unordered_set>

#include "runtime/engine/read/row_finder.hpp"
#include "runtime/engine/write/row_sorter.hpp"
#include "runtime/engine/write/run_sorter.hpp"
#include "runtime/model/types/take_rows.hpp"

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
Future<Rewritten> write_again(const Rewriting& work, Slice slice, NodeId holder) {
  const Part& part = *slice.part;
  const SegmentRef segment = work.table.history->segments_with(part.id).at(0);
  PartStream out(work.node, work.attempt,
                 {.box = part.box, .kind = part.kind, .key = part.key, .holder = holder},
                 segment->layout, PartFormat::in(*segment, part.kind));
  const auto kept = work.for_each_block({slice}, segment->stored_schema(),
                                        [&](Batch rows) { return out.write(std::move(rows)); });
  co_await kept;
  co_await out.end_part();
  co_return Rewritten{out.written(), slice.without.count()};
}

// Writes marked rows into past parts, and marks each there with the version that it had.
class PastWriter {
 public:
  PastWriter(const Rewriting& work, Origins origins)
      : layout_(*work.attempt->layout),
        has_origins_(origins.differ()),
        out_(work.node, work.attempt, {.box = Box::of_all(layout_), .origins = origins},
             work.attempt->layout, {.has_origins = has_origins_}) {}

  Schema columns_to_read() const {
    Schema columns = layout_.schema;
    columns.columns.push_back(position_column());
    return with_origins(std::move(columns));
  }

  Future<> write(const Batch& rows, const MarkVersions& marked) {
    const std::span origins = last_numbers(*rows);
    const std::span positions = last_numbers(*rows, 1);
    std::vector<std::uint32_t> kept;
    for (std::uint32_t row = 0; row < positions.size(); ++row) {
      const Version version = marked.of(positions[row]);
      // No version had a row that the commit which wrote it has also marked.
      if (std::cmp_less_equal(raw(version), origins[row])) continue;
      kept.push_back(row);
      versions_.push_back(version);
    }
    Batch stored = unwrap(take_rows(rows, kept)->RemoveColumn(rows->num_columns() - 2));
    if (!has_origins_) stored = unwrap(stored->RemoveColumn(stored->num_columns() - 1));
    if (!kept.empty()) std::ranges::copy(cells_of(layout_, *stored), std::back_inserter(cells_));
    return out_.write(std::move(stored));
  }

  Future<Rewritten> finish() {
    co_await out_.end_part();
    Rewritten result{out_.written()};
    for (std::size_t first = 0; const Part& part : result.parts)
      add_marks(part, std::exchange(first, first + part.rows), result.marks);
    co_return result;
  }

 private:
  void add_marks(const Part& part, std::size_t first, std::vector<Mark>& marks) const {
    std::map<Version, std::vector<std::uint32_t>> by_version;
    for (std::uint32_t row = 0; row < part.rows; ++row)
      by_version[versions_[first + row]].push_back(row);
    const std::size_t keys = layout_.keys.size();
    for (const auto& [version, rows] : by_version) {
      Mark& mark = marks.emplace_back(Mark{part.id, 0, version, RowBitmap(rows)});
      for (std::size_t k = 0; k < keys; ++k) {
        auto& counts = mark.bucket_rows.emplace_back(layout_.keys[k].sharding.buckets());
        for (const std::uint32_t row : rows) ++counts[raw(cells_[(first + row) * keys + k])];
      }
    }
  }

  const Layout& layout_;
  const bool has_origins_;
  PartStream out_;
  std::vector<Version> versions_;  // Of each row so far,
  std::vector<Bucket> cells_;      // and its bucket of each key.
};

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
  for (Slice& slice : parts) slice.without = Slice::unmarked(set, *slice.part).without;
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

Future<Rewritten> remove_sources(const Rewriting& work, const Part& part,
                                 const std::vector<PartId>& sources) {
  std::unordered_set<std::int64_t> gone;
  for (const PartId id : sources) gone.insert(source_mark(id));
  std::vector<std::uint32_t> positions;
  std::uint32_t next = 0;
  const auto note_gone = [&](const Batch& values) {
    for (const std::int64_t source : last_numbers(*values)) {
      if (gone.contains(source)) positions.push_back(next);
      ++next;
    }
  };
  const auto read =
      work.for_each_block({{&part}}, with_source_column({}).schema, [&](const Batch& values) {
        return run_on(work.node.env.compute, [&note_gone, values] { note_gone(values); });
      });
  co_await read;
  if (positions.empty()) co_return Rewritten();
  const auto written =
      write_again(work, {.part = &part, .without = RowBitmap(positions)}, part.holder);
  co_return co_await written;
}

Future<Rewritten> remove_marked(const Rewriting& work, const Part& part, NodeId holder) {
  const auto found = work.table.history->find_serving(part.id, work.table.snapshot->commit.version);
  return write_again(work, Slice::unmarked(found.value().first, part), holder);
}

Future<Rewritten> write_past_rows(const Rewriting& work, const std::vector<RowSet>& inputs,
                                  const std::set<PartId>& parts, Version after) {
  PastWriter out(work, origins_of(inputs));
  for (RowSet input : inputs) {
    const std::vector<Mark> marks =
        work.table.history->marks_between(input.id(), after, work.table.snapshot->commit.version);
    input.marks = nullptr;
    for (const Part& part : input.parts()) {
      if (!parts.contains(part.id)) continue;
      const MarkVersions marked(marks, part.id);
      const auto read = work.for_each_block_of(
          input, {{.part = &part, .among = marked.rows()}}, out.columns_to_read(),
          [&](const Batch& rows) { return out.write(rows, marked); });
      co_await read;
    }
  }
  co_return co_await out.finish();
}

Future<Rewritten> keep_rows_as_of(const Rewriting& work, const Part& part, Version version) {
  Slice slice =
      Slice::unmarked(work.table.history->find_serving(part.id, version).value().first, part);
  slice.as_of = version;
  PartStream out(work.node, work.attempt, {.box = part.box}, work.attempt->layout);
  const auto kept = work.for_each_block({slice}, work.attempt->layout->schema,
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
