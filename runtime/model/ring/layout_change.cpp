#include "runtime/model/ring/layout_change.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

bool may_stay_key(const Key& key, const Schema& schema) {
  return schema.has(key.column) && can_be_key(schema.column(key.column).type);
}

bool hashes_as_before(const Key& key, const Schema& schema) {
  return may_stay_key(key, schema) &&
         hash_encoding(schema.column(key.column).type) == key.sharding.encoding();
}

bool agrees_with(const Layout& layout, const LayoutRequest& request) {
  try {
    check_same_layout(layout, request);
    return true;
  } catch (const Error&) {
    return false;  // If the request is wrong in itself, choosing a layout says so.
  }
}

// A key that stays keeps its buckets, so that it still matches the keys of other tables.
void keep_what_is_open(const Layout& before, const Schema& schema, LayoutRequest& request) {
  const bool names_keys = !request.shard_by.empty();
  for (const Key& key : before.keys) {
    if (!may_stay_key(key, schema)) continue;
    const Column& column = schema.column(key.column);
    if (!names_keys) request.shard_by.push_back(column.name);
    const auto is_it = [&](const std::string& name) { return &schema.column(name) == &column; };
    if (!request.buckets.empty() || request.sharding ||
        std::ranges::none_of(request.shard_by, is_it) ||
        std::ranges::any_of(request.shard_like, [&](auto& like) { return is_it(like.first); })) {
      continue;
    }
    request.shard_like.emplace(
        column.name, hashes_as_before(key, schema)
                         ? key.sharding
                         : ShardingTable(hash_encoding(column.type), key.sharding.buckets()));
  }
  if (!request.replicas)
    request.replicas = std::max<std::uint32_t>(before.replicas, request.shard_by.size());
}

std::string keys_of(const Layout& layout) {
  std::vector<std::string> names;
  names.reserve(layout.keys.size());
  for (const Key& key : layout.keys)
    names.push_back(in_quotes(layout.schema.column(key.column).name));
  return names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "));
}

std::vector<std::string> column_changes(const Schema& before, const Schema& after) {
  std::vector<std::string> changes;
  for (const Column& column : before.columns) {
    if (!after.has(column.id)) changes.push_back(in_quotes(column.name) + " is dropped");
  }
  for (const Column& column : after.columns) {
    const std::string name = in_quotes(column.name);
    if (!before.has(column.id)) {
      changes.push_back(fmt::format("{} is added as {}", name, type_name(column.type)));
    } else if (const Type& was = before.column(column.id).type; was != column.type) {
      changes.push_back(
          fmt::format("{} goes from {} to {}", name, type_name(was), type_name(column.type)));
    }
  }
  return changes;
}

}  // namespace

Layout with_columns(Layout layout, const Schema& columns) {
  const Schema before = std::exchange(layout.schema, {});
  for (const Column& column : columns.columns) {
    if (const auto index = before.find(column.name)) {
      const Column& kept = before.columns[*index];
      layout.schema.columns.push_back({kept.id, column.name, column.type, kept.added_later});
    } else {
      layout.add_column(column.name, column.type);
      layout.schema.columns.back().added_later = column.added_later;
    }
  }
  return layout;
}

LayoutChoice overwritten_layout(const Layout& before, const Schema& columns, LayoutRequest request,
                                const ChooseLayout& choose) {
  Layout after = with_columns(before, columns);
  const auto lost = std::ranges::find_if(before.schema.columns, [&](const Column& column) {
    return before.decides_upserts(column.id) && !after.schema.has(column.id);
  });
  const bool keeps_columns = lost == before.schema.columns.end();
  if (!keeps_columns && request.primary_key.empty()) {
    fail(Code::invalid,
         "the input lacks {}, which the table's upserts go by; add it, or give another "
         "--primary-key",
         in_quotes(lost->name));
  }
  const auto stays = [&](const Key& key) { return hashes_as_before(key, after.schema); };
  if (keeps_columns && std::ranges::all_of(before.keys, stays) && agrees_with(after, request)) {
    after.validate();
    return {std::move(after)};
  }
  request.keep_primary_key(before);
  keep_what_is_open(before, after.schema, request);
  LayoutChoice choice = choose(after.schema, request);
  choice.layout.last_column_id = after.last_column_id;
  return choice;
}

std::vector<std::string> change_notes(const Layout& before, const Layout& after) {
  constexpr std::size_t most_listed = 40;
  std::vector<std::string> notes;
  std::vector<std::string> changes = column_changes(before.schema, after.schema);
  if (changes.size() > most_listed) {
    changes[most_listed] = fmt::format("and {} more", changes.size() - most_listed);
    changes.resize(most_listed + 1);
  }
  if (!changes.empty())
    notes.push_back(fmt::format("the table's columns change: {}", fmt::join(changes, "; ")));
  if (!std::ranges::equal(before.keys, after.keys, {}, &Key::column, &Key::column)) {
    notes.push_back(
        fmt::format("the table's keys change from {} to {}", keys_of(before), keys_of(after)));
  }
  return notes;
}

}  // namespace hh
