#include "runtime/engine/stream/ingest_batch.hpp"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/builder_time.h>
#include <arrow/record_batch.h>
#include <arrow/table_builder.h>

#include "runtime/engine/coordinator/write_target.hpp"
#include "runtime/model/ring/layout_choice.hpp"
#include "runtime/model/types/take_rows.hpp"
#include "runtime/query/row_dictionary.hpp"

namespace hh {
namespace {

// The names are those of Spark's Kafka source. A value that is not UTF-8 is in the last column.
Schema rejects_schema() {
  Layout layout;
  for (const auto& [name, kind] :
       std::initializer_list<std::pair<const char*, Kind>>{{"topic", Kind::string},
                                                           {"partition", Kind::int32},
                                                           {"offset", Kind::int64},
                                                           {"timestamp", Kind::timestamptz},
                                                           {"cause", Kind::string},
                                                           {"key", Kind::binary},
                                                           {"value", Kind::string},
                                                           {"binary_value", Kind::binary}})
    layout.add_column(name, {kind});
  return layout.schema;
}

// With the time, since a topic that is made again uses its offsets again.
const std::vector<std::string> rejects_key{"offset", "partition", "topic", "timestamp"};

void append_bytes(arrow::BinaryBuilder& builder, const std::optional<std::string>& bytes,
                  bool wanted = true) {
  check(bytes && wanted ? builder.Append(*bytes) : builder.AppendNull());
}

}  // namespace

// A commit's removals come before its rows. So a row that a later record deletes is left out.
void add_net_changes(const ParsedRecords& records, const Layout& layout, WriteRows& write) {
  if (std::ranges::all_of(records.pieces,
                          [](const auto& piece) { return piece.deletes.empty(); })) {
    for (const auto& piece : records.pieces) write.rows.push_back(piece.rows);
    return;
  }
  Schema key;
  std::vector<int> places;
  for (const ColumnId id : layout.primary_key) {
    key.columns.push_back(layout.schema.column(id));
    places.push_back(static_cast<int>(layout.schema.index_of(id)));
  }
  RowDictionary keys(key);
  std::vector<bool> is_deleted_later;
  for (const auto& [rows, deletes] : records.pieces | std::views::reverse) {
    const std::vector<std::uint32_t> groups = keys.add(*unwrap(rows->SelectColumns(places)));
    is_deleted_later.resize(keys.size());
    std::vector<std::uint32_t> kept;
    for (const std::uint32_t row : every_row(groups.size()) | std::views::reverse) {
      if (std::ranges::binary_search(deletes, row)) is_deleted_later[groups[row]] = true;
      if (!is_deleted_later[groups[row]]) kept.push_back(row);
    }
    std::ranges::reverse(kept);
    if (!kept.empty()) write.rows.push_back(take_rows(rows, kept));
    if (!deletes.empty()) write.removals.push_back(take_rows(rows, deletes));
  }
  std::ranges::reverse(write.rows);
}

Future<Transaction::Target> rejects_target(const Node& node, TableName name) {
  const Schema schema = rejects_schema();
  const auto head = co_await node.catalog.find(name);
  if (!head) {
    const ClusterView view = co_await node.membership.refresh();
    const LayoutRequest request{.primary_key = rejects_key};
    co_return new_table_target(node, name, choose_by_keys(schema, request, *view.ring, {}).layout);
  }
  const HistoryRef history = co_await node.histories.load_head(head->current());
  const auto table = history->outline(head->current().version);
  const auto same = [](const Column& a, const Column& b) {
    return a.name == b.name && a.type == b.type;
  };
  if (!std::ranges::equal(table->layout->schema.columns, schema.columns, same) ||
      table->layout->names_of(table->layout->primary_key) != rejects_key) {
    fail(Code::conflict,
         "table {} is to take the ingest's rejects, but has other columns; rename it, or make the "
         "ingest with --rejects",
         in_quotes(name.full()));
  }
  co_return target_for(*table, Change::APPEND);
}

Batch rejects_rows(const std::vector<RejectedRecord>& rejected, const std::string& topic,
                   const Schema& schema) {
  constexpr std::int64_t latest_ms = 253'402'300'799'999;  // A producer may send any time.
  const auto rows =
      unwrap(arrow::RecordBatchBuilder::Make(to_arrow(schema), arrow::default_memory_pool()));
  const auto bytes = [&](int column) -> auto& {
    return *rows->GetFieldAs<arrow::BinaryBuilder>(column);
  };
  for (const RejectedRecord& each : rejected) {
    const bool is_text = each.value && is_utf8(*each.value);
    check(bytes(0).Append(topic));
    check(rows->GetFieldAs<arrow::Int32Builder>(1)->Append(each.partition));
    check(rows->GetFieldAs<arrow::Int64Builder>(2)->Append(each.offset));
    check(rows->GetFieldAs<arrow::TimestampBuilder>(3)->Append(
        1000 * std::clamp<std::int64_t>(each.time_ms, 0, latest_ms)));
    check(bytes(4).Append(each.cause));
    append_bytes(bytes(5), each.key);
    append_bytes(bytes(6), each.value, is_text);
    append_bytes(bytes(7), each.value, !is_text);
  }
  return unwrap(rows->Flush());
}

}  // namespace hh
