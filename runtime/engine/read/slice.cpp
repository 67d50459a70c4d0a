#include "runtime/engine/read/slice.hpp"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>

#include <sstream>

#include <arrow/array/array_base.h>
#include "runtime/base/text.hpp"
#include "runtime/model/types/take_rows.hpp"

namespace hh {

Slice Slice::unmarked(const RowSet& set, const Part& part) {
  const Mark* mark = set.mark_of(part);
  if (mark == nullptr) return {&part};
  return {.part = &part, .without = mark->rows, .marked_at = mark->version};
}

Slice Slice::of(const RowSet& set, const Part& part, const Snapshot& table) {
  Slice slice = unmarked(set, part);
  if (table.has_later_rows(set)) slice.as_of = table.commit.version;
  return slice;
}

std::string Slice::name() const {
  std::string text = part->id.hex();
  if (only) text += fmt::format(".{}.{}", only->key, raw(only->bucket));
  if (!without.empty()) text += fmt::format(".m{}", raw(marked_at));
  return as_of == Version{} ? text : text + ".past";
}

Slice Slice::named(std::string_view name, const TableVersion& table) {
  const Version version = table.snapshot->commit.version;
  const std::string_view id = name.substr(0, name.find('.'));
  const auto found = table.history->find_serving(PartId::parse(id), version);
  if (found && found->second->kind != PartKind::guard) {
    Slice slice = of(found->first, *found->second, *table.snapshot);
    if (name == id) return slice;
    const std::vector<Key>& keys = table.snapshot->layout->keys;
    std::istringstream rest{std::string(name.substr(id.size()))};
    std::size_t key = 0;
    std::uint16_t bucket = 0;
    if (char dot = 0; rest >> dot >> key >> dot >> bucket && key < keys.size())
      slice.only = {key, Bucket{bucket}};
    // Whether it has later rows is for the node to know, so a name need not say so.
    if (slice.name() == name || slice.name() == std::string(name) + ".past") return slice;
  }
  fail(Code::not_found, "version {} has no part {}", raw(version), in_quotes(name));
}

Future<TableVersion> knowing_parts(const Node& node, TableVersion table,
                                   std::vector<std::string> names) {
  const auto is_known = [&](const std::string& name) {
    return table.history->find(PartId::parse(name.substr(0, name.find('.')))).has_value();
  };
  if (std::ranges::all_of(names, is_known)) co_return table;
  const Commit& commit = table.snapshot->commit;
  const auto head = co_await node.catalog.head(commit.table);
  if (!head) co_return table;
  const HistoryRef history = co_await node.histories.load_head(head->current());
  co_return TableVersion{history, history->readable(commit.version), table.hold};
}

std::vector<Slice> slices_of(const Snapshot& table) {
  std::vector<Slice> slices;
  for (const RowSet& set : table.sets) {
    for (const Part& part : set.parts()) {
      if (set.rows_of(part) > 0) slices.push_back(Slice::of(set, part, table));
    }
  }
  return slices;
}

std::vector<Slice> whole_parts(std::span<const Part> parts) {
  std::vector<Slice> slices;
  for (const Part& part : parts) slices.push_back({&part});
  return slices;
}

Selection with_deciding_columns(Selection selection, const Slice& slice, const Layout& layout) {
  selection.without = slice.without;
  selection.among = slice.among;
  std::vector<Column>& columns = selection.columns.columns;
  if (slice.only) columns.push_back(layout.schema.column(layout.keys[slice.only->key].column));
  if (slice.as_of != Version{}) columns.push_back(origin_column());
  return selection;
}

Batch rows_in_slice(Batch rows, const Slice& slice, const Layout& layout) {
  if (!rows || (!slice.only && slice.as_of == Version{})) return rows;
  std::vector<std::uint32_t> kept = every_row(rows->num_rows());
  const auto take_last_column = [&] {
    auto column = rows->column(rows->num_columns() - 1);
    rows = unwrap(rows->RemoveColumn(rows->num_columns() - 1));
    return column;
  };
  if (slice.as_of != Version{}) {
    const auto column = take_last_column();
    const auto* origins = column->data()->GetValues<std::uint64_t>(1);
    std::erase_if(kept, [&](std::uint32_t row) { return origins[row] > raw(slice.as_of); });
  }
  if (slice.only) {
    const std::vector<Bucket> buckets = buckets_of(layout, slice.only->key, *take_last_column());
    std::erase_if(kept, [&](std::uint32_t row) { return buckets[row] != slice.only->bucket; });
  }
  if (kept.empty()) return nullptr;
  if (std::ssize(kept) == rows->num_rows()) return rows;
  if (rows->num_columns() == 0)
    return arrow::RecordBatch::Make(rows->schema(), std::ssize(kept), arrow::ArrayVector{});
  return take_rows(rows, kept);
}

}  // namespace hh
