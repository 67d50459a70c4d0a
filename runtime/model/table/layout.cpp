#include "runtime/model/table/layout.hpp"

#include <algorithm>
#include <set>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

void validate_columns(const Schema& schema, ColumnId last_id) {
  if (schema.columns.empty() || schema.columns.size() > max_columns) {
    fail(Code::invalid, "a table has 1 to {} columns, not {}", format_count(max_columns),
         format_count(schema.columns.size()));
  }
  std::set<std::string> names;
  std::set<ColumnId> ids;
  std::size_t leaves = 0;
  for (const Column& column : schema.columns) {
    leaves += column.type.leaves();
    if (column.name.empty() || !is_utf8(column.name)) {
      fail(Code::invalid, "{} cannot name a column", in_quotes(column.name));
    }
    if (!names.insert(fold_case(column.name)).second) {
      fail(Code::invalid, "two columns are named {}", in_quotes(column.name));
    }
    if (raw(column.id) < 1 || column.id > last_id || !ids.insert(column.id).second) {
      fail(Code::invalid, "column {} cannot have id {}", in_quotes(column.name), raw(column.id));
    }
  }
  if (leaves > max_leaves) {
    fail(Code::invalid, "a table has at most {} columns and fields of nested columns, not {}",
         format_count(max_leaves), format_count(leaves));
  }
}

void validate_primary_key(const Layout& layout) {
  const std::vector<ColumnId>& ids = layout.primary_key;
  if (ids.empty() && layout.order_column != ColumnId{})
    fail(Code::invalid, "--order-column needs a --primary-key");
  if (ids.empty()) return;
  for (const ColumnId id : ids) {
    const Column& column = layout.schema.column(id);
    if (is_nested(column.type) || is_real(column.type)) {
      fail(Code::invalid,
           "{} cannot be in the primary key: it is {}, and floats, lists, structs and maps are not "
           "compared exactly; give it another type with --types",
           in_quotes(column.name), type_name(column.type));
    }
    if (std::ranges::count(ids, id) > 1)
      fail(Code::invalid, "--primary-key names {} twice", in_quotes(column.name));
  }
  if (std::ranges::none_of(ids, [&](ColumnId id) { return layout.key_index(id).has_value(); })) {
    fail(Code::invalid, "the primary key must include a shard key; add {} to --shard-by",
         in_quotes(layout.schema.column(ids.front()).name));
  }
  if (layout.order_column == ColumnId{}) return;
  const Column& order = layout.schema.column(layout.order_column);
  if (is_nested(order.type) || std::ranges::count(ids, order.id) > 0) {
    fail(Code::invalid, "{} cannot be the order column: it is {}", in_quotes(order.name),
         is_nested(order.type) ? type_name(order.type) : "in the primary key");
  }
}

}  // namespace

void check_key(const Column& column) {
  if (can_be_key(column.type)) return;
  fail(Code::invalid, "{} cannot be a key: it is {}, and a key is no time, list, struct or map",
       in_quotes(column.name), in_quotes(type_name(column.type)));
}

void Layout::add_column(std::string name, Type type) {
  last_column_id = ColumnId{raw(last_column_id) + 1};
  schema.columns.push_back({last_column_id, std::move(name), std::move(type)});
}

std::uint32_t Layout::first_key_buckets() const {
  return keys.empty() ? 1 : keys.front().sharding.buckets();
}

std::uint64_t Layout::cell_count() const {
  std::uint64_t cells = 1;
  for (const Key& key : keys) cells *= key.sharding.buckets();
  return cells;
}

Cell Layout::cell_at(CellIndex index) const {
  Cell cell(keys.size());
  for (std::size_t k = keys.size(); k-- > 0;) {
    cell[k] = static_cast<Bucket>(index % keys[k].sharding.buckets());
    index /= keys[k].sharding.buckets();
  }
  return cell;
}

std::optional<std::size_t> Layout::key_index(ColumnId column) const {
  const auto found = std::ranges::find(keys, column, &Key::column);
  if (found == keys.end()) return std::nullopt;
  return found - keys.begin();
}

int Layout::key_position(std::size_t key) const {
  return static_cast<int>(schema.index_of(keys[key].column));
}

std::vector<std::string> Layout::names_of(const std::vector<ColumnId>& columns) const {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const ColumnId id : columns) names.push_back(schema.column(id).name);
  return names;
}

std::size_t Layout::identifying_key() const {
  const auto found = std::ranges::find_first_of(keys, primary_key, {}, &Key::column);
  return found == keys.end() ? 0 : found - keys.begin();
}

bool Layout::decides_upserts(ColumnId column) const {
  return column == order_column || std::ranges::count(primary_key, column) > 0;
}

void Layout::validate() const {
  validate_columns(schema, last_column_id);
  if (keys.size() > max_keys) {
    fail(Code::invalid, "a table has at most {} keys, not {}", max_keys, keys.size());
  }
  for (std::size_t k = 0; k < keys.size(); ++k) {
    const Column& column = schema.column(keys[k].column);
    if (key_index(column.id) != k)
      fail(Code::invalid, "key {} is named twice", in_quotes(column.name));
    check_key(column);
    if (hash_encoding(column.type) != keys[k].sharding.encoding()) {
      fail(Code::invalid, "key {} is {}, but its sharding table hashes {}", in_quotes(column.name),
           type_name(column.type), type_name(keys[k].sharding.encoding()));
    }
  }
  validate_primary_key(*this);
  if (const std::size_t least = std::max<std::size_t>(keys.size(), 1); replicas < least) {
    fail(Code::invalid, "--replicas must be at least {}: a table has a copy for each key", least);
  }
}

}  // namespace hh
