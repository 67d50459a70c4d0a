#include "runtime/engine/change/change_feed.hpp"

#include <arrow/array/builder_binary.h>
#include <arrow/record_batch.h>

#include "runtime/engine/change/versions.hpp"
#include "runtime/engine/read/row_finder.hpp"
#include "runtime/model/types/take_rows.hpp"

namespace hh {
namespace {

// While rows are sorted, one number stands for their version and their kind of change.
std::int64_t turn_of(Version version, bool is_insert) {
  return static_cast<std::int64_t>(2 * raw(version)) + (is_insert ? 1 : 0);
}

Schema with_change_columns(Schema columns) {
  for (const Column& added : {Column{source_id, "_change", Type{Kind::string}},
                              Column{origin_id, "_version", Type{Kind::int64}}}) {
    if (columns.find(added.name)) {
      fail(Code::invalid, "the table has a column {}, which its changes need; rename that column",
           in_quotes(added.name));
    }
    columns.columns.push_back(added);
  }
  return columns;
}

}  // namespace

ChangeFeed::ChangeFeed(const Node& node, Inbox<ReadBlock>& reader, TableVersion table,
                       Version after, const Grant& grant, std::function<void()> check)
    : node_(node),
      reader_(reader),
      table_(std::move(table)),
      after_(after),
      check_(std::move(check)),
      columns_(with_change_columns(table_.snapshot->layout->schema)),
      memory_(node.memory.claim()),
      sorter_({static_cast<int>(table_.snapshot->layout->schema.columns.size())}, least_sort_bytes,
              [&node] { return unnamed_file(node.env, node.folder); }) {
  const History& history = *table_.history;
  const Version until = table_.snapshot->commit.version;
  if (after > until)
    fail(Code::invalid, "there are no changes after version {} up to version {}", raw(after),
         raw(until));
  const Version first = std::max(after, Version{1});
  check_retained(history.commit(history.newest()), first);
  TableVersion then = as_of(node, table_, first);
  check_shown(then, grant);
  hold_ = std::move(then.hold);
  for (Version v = first; v <= until; v = hh::next(v)) {
    if (history.commit(v).change == Change::RESHARD) reshards_.insert(v);
  }
}

bool ChangeFeed::is_reported(Version version) const {
  return version > after_ && version <= table_.snapshot->commit.version &&
         !reshards_.contains(version);
}

// `rows` end with their positions and their origins.
void ChangeFeed::add(const ServingSet& serving, const MarkVersions& marked, const Batch& rows) {
  const auto serves = [&](Version version) {
    return serving.from <= version && version < serving.until;
  };
  const std::span positions = last_numbers(*rows, 1);
  const std::span origins = last_numbers(*rows);
  std::vector<std::uint32_t> changed;
  std::vector<std::int64_t> turns;
  for (std::uint32_t row = 0; row < positions.size(); ++row) {
    const auto origin = static_cast<Version>(origins[row]);
    Version end = marked.of(positions[row]);
    if (end == Version{} && serving.ends_by_removal) end = serving.until;
    if (end != Version{} && end <= origin) continue;
    for (const auto& [version, is_insert] : {std::pair(origin, true), std::pair(end, false)}) {
      if (!is_reported(version) || !serves(is_insert ? version : prior(version))) continue;
      changed.push_back(row);
      turns.push_back(turn_of(version, is_insert));
    }
  }
  const Batch without_origins = unwrap(rows->RemoveColumn(rows->num_columns() - 1));
  const Batch values = unwrap(without_origins->RemoveColumn(rows->num_columns() - 2));
  sorter_.add(with_numbers(*take_rows(values, changed), "", std::move(turns)));
}

Future<> ChangeFeed::collect(const ServingSet& serving, const Part& part, ReadTotals& totals) {
  const Origins origins = serving.set.origins;
  const bool has_inserts =
      origins.differ() ? origins.last > after_ && origins.first <= table_.snapshot->commit.version
                       : is_reported(origins.first);
  const bool is_read_whole = has_inserts || (serving.ends_by_removal && is_reported(serving.until));
  std::vector<Mark> marks = serving.marks;
  if (!is_read_whole)
    std::erase_if(marks, [&](const Mark& mark) { return !is_reported(mark.version); });
  const MarkVersions marked(marks, part.id);
  if (!is_read_whole && marked.rows().empty()) co_return;

  Slice slice{&part};
  if (!is_read_whole) slice.among = marked.rows();
  Schema columns = table_.snapshot->layout->schema;
  columns.columns.push_back(position_column());
  if (origins.differ()) columns = with_origins(std::move(columns));
  // The part was placed by the keys of its own time.
  const Version version =
      std::clamp(table_.snapshot->commit.version, serving.from, prior(serving.until));
  const TableVersion then{table_.history, table_.history->outline(version)};
  RowScan scan(node_, reader_, {then, {slice}, {columns, {}, columns}, Pace::one_by_one, check_},
               totals);
  while (true) {
    Batch rows = co_await scan.next();
    if (!rows) co_return;
    co_await run_on(node_.env.compute, [&] {
      if (!origins.differ())
        rows = with_numbers(*rows, "",
                            std::vector<std::int64_t>(
                                rows->num_rows(), static_cast<std::int64_t>(raw(origins.first))));
      add(serving, marked, rows);
    });
  }
}

Batch ChangeFeed::labelled(const Batch& sorted) const {
  if (!sorted) return nullptr;
  arrow::StringBuilder kinds;
  std::vector<std::int64_t> versions;
  for (const std::int64_t turn : last_numbers(*sorted)) {
    check(kinds.Append(turn % 2 == 1 ? "insert" : "delete"));
    versions.push_back(turn / 2);
  }
  arrow::ArrayDataVector arrays = with_numbers(*sorted, "", std::move(versions))->column_data();
  arrays[arrays.size() - 2] = unwrap(kinds.Finish())->data();
  return arrow::RecordBatch::Make(to_arrow(columns_), sorted->num_rows(), std::move(arrays));
}

Future<Batch> ChangeFeed::next(ReadTotals& totals) {
  if (!std::exchange(has_collected_, true)) {
    co_await memory_->reserve(4 * least_sort_bytes);
    const std::vector<ServingSet> sets =
        table_.history->serving_any(after_, table_.snapshot->commit.version);
    for (const ServingSet& serving : sets) {
      for (const Part& part : serving.set.parts()) co_await collect(serving, part, totals);
    }
  }
  co_return co_await run_on(node_.env.compute, [&] { return labelled(sorter_.next()); });
}

}  // namespace hh
