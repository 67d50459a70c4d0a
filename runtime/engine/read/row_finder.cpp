#include "runtime/engine/read/row_finder.hpp"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>

#include <numeric>

#include "runtime/engine/read/outdated_rows.hpp"
#include "runtime/engine/read/row_codec.hpp"
#include "runtime/model/table/codec.hpp"
#include "runtime/model/types/take_rows.hpp"
#include "runtime/query/row_dictionary.hpp"

namespace hh {
namespace {

// The values that some rows have in one key, and in the identifying key.
class KeyValues {
 public:
  KeyValues(const Layout& layout, std::size_t key, const std::vector<Batch>& rows) {
    const Schema columns = identity_columns(layout);
    // A predicate takes its columns in the table's order.
    std::vector<int> indexes;
    for (const Column& column : layout.schema.columns) {
      const auto its = layout.key_index(column.id);
      if (its != key && its != layout.identifying_key()) continue;
      tested_.columns.push_back(column);
      indexes.push_back(static_cast<int>(columns.index_of(column.id)));
    }
    arrow::RecordBatchVector values;
    for (const Batch& some : rows) values.push_back(unwrap(some->SelectColumns(indexes)));
    values_ = unwrap(arrow::ConcatenateRecordBatches(values));
    const auto column = static_cast<int>(tested_.index_of(layout.keys[key].column));
    for (std::uint32_t row = 0;
         const Bucket bucket : buckets_of(layout, key, *values_->column(column)))
      rows_by_bucket_[bucket].push_back(row++);
  }

  // True for all rows that can equal one of them. None if the bucket has none of them.
  std::optional<Predicate> among_those_of(std::optional<Bucket> bucket) const {
    if (!bucket) return Predicate::among(tested_, *values_);
    const auto found = rows_by_bucket_.find(*bucket);
    if (found == rows_by_bucket_.end()) return std::nullopt;
    return Predicate::among(tested_, *take_rows(values_, found->second));
  }

 private:
  Schema tested_;
  Batch values_;
  std::map<Bucket, std::vector<std::uint32_t>> rows_by_bucket_;
};

std::pair<RowSet, const Part*> committed_part(const TableVersion& table, schema::Id::Reader in) {
  const auto id = decode_id<PartId>(in);
  const auto found = table.history->find_serving(id, table.snapshot->commit.version);
  if (!found) fail(Code::not_found, "part {} is in no version that is still here", id.hex());
  return *found;
}

std::vector<Slice> committed_slices(const TableVersion& table, wire::FindRows::Reader in) {
  SetMarks pending;
  pending.add(decode_all(in.getPending()));
  std::vector<Slice> slices;
  for (const auto id : in.getParts()) {
    const auto [set, part] = committed_part(table, id);
    Slice& slice = slices.emplace_back(Slice::unmarked(set, *part));
    if (const auto found = pending.parts.find(part->id); found != pending.parts.end())
      slice.without = RowBitmap::joined(std::array{slice.without, found->second.rows});
  }
  return slices;
}

Future<> find_matches(RowFinder& finder, std::vector<Slice> parts, const std::string& where) {
  const RowFinder::Take note_all = [&finder](const Part& part, const Batch& rows) {
    for (const std::int64_t position : last_numbers(*rows)) finder.note(part, position);
  };
  return finder.scan(std::move(parts), {}, Predicate::parse(where, finder.layout().schema),
                     note_all);
}

Future<> find_attached(RowFinder& finder, std::vector<Slice> parts, std::size_t key,
                       Bytes attached) {
  const Layout& layout = finder.layout();
  const Schema columns = identity_columns(layout);
  RowDictionary wanted(columns);
  std::vector<Version> versions;
  std::vector<Batch> rows;
  co_await run_on(finder.workers(), [&] {
    const auto& all = *rows.emplace_back(decode_rows(identities_schema(layout), attached));
    const std::vector<std::uint32_t> numbers = wanted.add(all);
    versions.resize(wanted.size());
    for (std::size_t row = 0; const std::int64_t version : last_numbers(all))
      versions[numbers[row++]] = static_cast<Version>(version);
  });
  const RowFinder::Take note_wanted = [&](const Part& part, const Batch& found) {
    const std::span positions = last_numbers(*found);
    for (std::size_t row = 0; const std::uint32_t number : wanted.find(*found)) {
      if (number != RowDictionary::absent) finder.note(part, positions[row], versions[number]);
      ++row;
    }
  };
  co_await finder.scan_for(rows, std::move(parts), key, columns, note_wanted);
}

Future<> list_marked(RowFinder& finder, const TableVersion& table, wire::FindRows::Reader in) {
  for (const auto id : in.getParts()) {
    const auto [set, part] = committed_part(table, id);
    const MarkVersions marked(table.history->marks_between(set.id(), Version{in.getMarkedAfter()},
                                                           table.snapshot->commit.version),
                              part->id);
    const RowFinder::Take list = [&finder, &marked](const Part& /*part*/, const Batch& rows) {
      std::vector<std::int64_t> versions;
      for (const std::int64_t position : last_numbers(*rows))
        versions.push_back(static_cast<std::int64_t>(raw(marked.of(position))));
      finder.note_identities(rows, std::move(versions));
    };
    const auto listed = finder.scan({{.part = part, .among = marked.rows()}},
                                    identity_columns(finder.layout()), {}, list);
    co_await listed;
  }
}

}  // namespace

Schema compared_columns(const Layout& layout) {
  if (layout.primary_key.empty()) return layout.schema;
  Schema columns;
  for (const ColumnId id : layout.primary_key) columns.columns.push_back(layout.schema.column(id));
  return columns;
}

Schema identity_columns(const Layout& layout) {
  Schema columns = compared_columns(layout);
  for (const Key& key : layout.keys) {
    if (!columns.has(key.column)) columns.columns.push_back(layout.schema.column(key.column));
  }
  return columns;
}

std::shared_ptr<arrow::Schema> identities_schema(const Layout& layout) {
  return to_arrow(with_origins(identity_columns(layout)));
}

Batch as_identities(const Layout& layout, const Batch& rows, std::vector<std::int64_t> numbers) {
  std::vector<int> first(identity_columns(layout).columns.size());
  std::iota(first.begin(), first.end(), 0);
  return with_numbers(*unwrap(rows->SelectColumns(first)), origin_column().name,
                      std::move(numbers));
}

std::span<const std::int64_t> last_numbers(const arrow::RecordBatch& rows, int from_end) {
  return {rows.column_data()[rows.num_columns() - 1 - from_end]->GetValues<std::int64_t>(1),
          static_cast<std::size_t>(rows.num_rows())};
}

Future<> RowFinder::scan(std::vector<Slice> parts, Schema columns, Predicate where,
                         Take take) const {
  std::erase_if(parts, [&](const Slice& slice) { return !where.may_match(layout(), *slice.part); });
  columns.columns.push_back(position_column());
  ReadTotals totals;
  RowScan blocks(node_, reader_, {table_, parts, {columns, where, layout().schema}, Pace::sparse},
                 totals);
  while (true) {
    const Batch rows = co_await blocks.next();
    if (!rows) co_return;
    co_await run_on(workers(), [&] { take(*parts[blocks.part()].part, rows); });
  }
}

Future<> RowFinder::scan_for(std::vector<Batch> rows, std::vector<Slice> parts, std::size_t key,
                             Schema columns, Take take) const {
  if (layout().keys.empty()) co_return co_await scan(std::move(parts), columns, Predicate(), take);
  // One bucket at a time. Another's values lie within the bounds of pages that do not have them.
  std::map<std::optional<Bucket>, std::vector<Slice>> by_bucket;
  for (Slice& slice : parts)
    by_bucket[slice.part->box.only_bucket(layout(), key)].push_back(std::move(slice));
  const KeyValues values =
      co_await run_on(workers(), [&] { return KeyValues(layout(), key, rows); });
  for (const auto& its : by_bucket) {
    const std::optional<Predicate> where =
        co_await run_on(workers(), [&] { return values.among_those_of(its.first); });
    if (where) co_await scan(its.second, columns, *where, take);
  }
}

void RowFinder::note(const Part& part, std::int64_t position, Version version) {
  if (position > UINT32_MAX)
    fail(Code::unsupported, "part {} has too many rows to mark one", part.id.hex());
  auto& [its_part, positions] = noted_[{part.id, version}];
  its_part = &part;
  positions.push_back(static_cast<std::uint32_t>(position));
}

void RowFinder::note_identities(const Batch& rows, std::vector<std::int64_t> numbers) {
  identities_.push_back(as_identities(layout(), rows, std::move(numbers)));
}

Future<> RowFinder::count_buckets(const Part& part, Mark& mark) const {
  Schema keys;
  for (const Key& key : layout().keys) keys.columns.push_back(layout().schema.column(key.column));
  Part counted{.box = part.box};
  const Take count = [&](const Part& /*part*/, const Batch& rows) {
    for (std::size_t k = 0; k < keys.columns.size(); ++k) {
      if (!part.box.only_bucket(layout(), k))
        counted.count_bucket_rows(layout(), k, *rows->column(static_cast<int>(k)));
    }
  };
  const auto read = scan({{.part = &part, .among = mark.rows}}, keys, {}, count);
  co_await read;
  mark.bucket_rows = std::move(counted.bucket_rows);
}

Future<Packet> RowFinder::reply() {
  std::vector<Mark> marks;
  for (const auto& noted : noted_) {
    const Part& part = *noted.second.first;
    Mark mark{part.id, part.key, noted.first.second};
    mark.rows = co_await run_on(workers(), [&] { return RowBitmap(noted.second.second); });
    if (part.kind == PartKind::fresh && !part.box.grid.empty()) co_await count_buckets(part, mark);
    marks.push_back(std::move(mark));
  }
  Packet reply = Call<wire::FindRows>::reply(
      [&](auto out) { encode_all(marks, out.initMarks(marks.size())); });
  if (identities_.empty()) co_return reply;
  reply.attachment = co_await run_on(workers(), [&] {
    return encode_rows(*unwrap(arrow::ConcatenateRecordBatches(identities_)));
  });
  co_return reply;
}

Future<Packet> find_rows(const Node& node, Inbox<ReadBlock>& reader, Call<wire::FindRows> call) {
  const auto in = call.get();
  const Commit commit{.table = decode_id<TableId>(in.getTable()),
                      .version = Version{in.getVersion()}};
  auto snapshot = std::make_shared<Snapshot>(
      Snapshot{commit, std::make_shared<Layout>(decode(in.getLayout()))});
  TableVersion table{.snapshot = snapshot};
  if (commit.version != Version{}) {
    table.history = co_await node.histories.load(commit.table, commit.version);
    snapshot->commit = table.history->commit(commit.version);
  }
  RowFinder finder(node, reader, table);
  const std::vector<Part> written = decode_all(in.getWritten());
  std::vector<Slice> parts = committed_slices(table, in);
  if (in.isOutdated()) {
    co_await find_outdated(finder, std::move(parts), written, in.getOutdated());
  } else if (in.isMarkedAfter()) {
    co_await list_marked(finder, table, in);
  } else if (in.isAttached()) {
    std::ranges::copy(whole_parts(written), std::back_inserter(parts));
    co_await find_attached(finder, std::move(parts), in.getAttached(), call.attachment);
  } else if (in.isWhere()) {
    co_await find_matches(finder, std::move(parts), text_of(in.getWhere()));
  } else {
    refuse_unknown_request();
  }
  co_return co_await finder.reply();
}

}  // namespace hh
