#include "runtime/model/ring/layout_choice.hpp"

#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "runtime/base/text.hpp"
#include "runtime/model/ring/layout_notes.hpp"

namespace hh {
namespace {

// Two or more a node, so that the shares are nearly even for any number of nodes.
std::uint32_t default_buckets(std::size_t nodes) {
  return std::min(2 * std::bit_ceil(static_cast<std::uint32_t>(nodes)), max_buckets);
}

std::vector<ColumnId> key_columns(const Schema& schema, const std::vector<std::string>& names) {
  if (names.size() > max_keys) {
    fail(Code::invalid, "--shard-by takes at most {} keys, not {}: each key costs a copy", max_keys,
         names.size());
  }
  std::vector<ColumnId> ids;
  for (const std::string& name : names) {
    check_key(schema.column(name));
    const ColumnId id = schema.column(name).id;
    if (std::ranges::find(ids, id) != ids.end()) {
      fail(Code::invalid, "--shard-by names {} twice", in_quotes(name));
    }
    ids.push_back(id);
  }
  return ids;
}

// What the request says about one key.
struct KeyWish {
  const Column* column = nullptr;
  std::optional<std::uint32_t> buckets;
  const ShardingTable* like = nullptr;
};

void take_shared_table(KeyWish& wish, const ShardingTable& like) {
  const Column& column = *wish.column;
  if (wish.like != nullptr) {
    fail(Code::invalid, "--shard-like names {} twice", in_quotes(column.name));
  }
  if (hash_encoding(column.type) != like.encoding()) {
    fail(Code::invalid,
         "--shard-like: {} is {} and the other key hashes as {}, so equal values would get "
         "different buckets; give the column that type, as in --types {}={}",
         in_quotes(column.name), type_name(column.type), type_name(like.encoding()), column.name,
         type_name(like.encoding()));
  }
  if (wish.buckets && *wish.buckets != like.buckets()) {
    fail(Code::invalid,
         "--shard-like gives {} {} buckets, but --buckets says {}; leave --buckets out, or list "
         "a count for each key with {} for this one",
         in_quotes(column.name), like.buckets(), *wish.buckets, like.buckets());
  }
  wish.like = &like;
}

std::vector<KeyWish> key_wishes(const Schema& schema, const std::vector<ColumnId>& keys,
                                const LayoutRequest& request) {
  if (keys.empty() && (!request.buckets.empty() || request.sharding == ShardingMethod::frequency)) {
    fail(Code::invalid, "{} needs a key; add --shard-by COLUMN when the table is created",
         request.buckets.empty() ? "--sharding frequency" : "--buckets");
  }
  if (request.buckets.size() > 1 && request.buckets.size() != keys.size()) {
    fail(Code::invalid, "--buckets takes one count for all keys or one for each, so not {} for {}",
         request.buckets.size(), keys.size());
  }
  std::vector<KeyWish> wishes(keys.size());
  for (std::size_t k = 0; k < keys.size(); ++k) {
    wishes[k].column = &schema.column(keys[k]);
    if (!request.buckets.empty()) wishes[k].buckets = request.buckets[k % request.buckets.size()];
  }
  for (const auto& [name, like] : request.shard_like) {
    const auto wish = std::ranges::find(wishes, &schema.column(name), &KeyWish::column);
    if (wish == wishes.end()) {
      fail(Code::invalid, "--shard-like names {}, which is not a key; add it to --shard-by",
           in_quotes(name));
    }
    take_shared_table(*wish, like);
  }
  return wishes;
}

std::uint32_t choose_replicas(const LayoutRequest& request, std::size_t nodes) {
  const auto keys = static_cast<std::uint32_t>(request.shard_by.size());
  if (nodes == 0) fail(Code::unavailable, "the cluster has no nodes yet; start one");
  if (keys > nodes) {
    fail(Code::invalid,
         "{} keys need {} replicas on distinct nodes, and the cluster has {}; add nodes, or shard "
         "by fewer keys",
         keys, keys, nodes);
  }
  const std::uint32_t replicas = request.replicas.value_or(std::max(keys, 2U));
  if (replicas > nodes) {
    fail(Code::invalid,
         "{} replicas need {} nodes, and the cluster has {}; add nodes, or pass --replicas {}",
         replicas, replicas, nodes, nodes);
  }
  return replicas;
}

std::vector<Key> hashed_keys(const std::vector<KeyWish>& wishes, std::size_t nodes) {
  const std::uint32_t buckets = default_buckets(nodes);
  std::vector<Key> keys;
  keys.reserve(wishes.size());
  for (const KeyWish& wish : wishes) {
    const Type encoding = hash_encoding(wish.column->type);
    keys.push_back(
        {wish.column->id, wish.like != nullptr
                              ? *wish.like
                              : ShardingTable(encoding, wish.buckets.value_or(buckets))});
  }
  return keys;
}

std::string float_key_note(const Column& column) {
  return fmt::format(
      "key {} is {}, which hashes unlike an integer; if it holds whole numbers, --types {}=int64 "
      "lets it share buckets with other tables' integer keys",
      in_quotes(column.name), type_name(column.type), column.name);
}

[[noreturn]] void refuse_change(std::string_view flag, std::string_view fact) {
  fail(Code::invalid,
       "the table {}, and an append cannot change that; leave {} out, or use `hh reshard`", fact,
       flag);
}

void check_same_primary_key(const Layout& existing, const LayoutRequest& request) {
  std::vector<ColumnId> ids;
  ids.reserve(request.primary_key.size());
  for (const std::string& name : request.primary_key)
    ids.push_back(existing.schema.column(name).id);
  const bool same_order = request.order_column.empty() ||
                          existing.schema.column(request.order_column).id == existing.order_column;
  if (same_order && (ids.empty() || std::ranges::is_permutation(ids, existing.primary_key))) return;
  fail(Code::invalid, "{} differs from the table's; leave it out, or change it with --overwrite",
       same_order ? "--primary-key" : "--order-column");
}

}  // namespace

void LayoutRequest::keep_primary_key(const Layout& before) {
  if (!primary_key.empty()) return;
  primary_key = before.names_of(before.primary_key);
  if (order_column.empty() && before.order_column != ColumnId{})
    order_column = before.schema.column(before.order_column).name;
}

LayoutChoice choose_layout(const Schema& schema, const LayoutRequest& request, const Ring& ring,
                           const Batch& sample) {
  if (request.shard_by.empty() && !request.primary_key.empty()) {
    LayoutRequest completed = request;
    completed.shard_by = {request.primary_key.front()};
    return choose_layout(schema, completed, ring, sample);
  }
  const auto wishes = key_wishes(schema, key_columns(schema, request.shard_by), request);
  Layout layout{schema, {}, choose_replicas(request, ring.members.size()), {}};
  layout.keys = hashed_keys(wishes, ring.members.size());
  for (const std::string& name : request.primary_key)
    layout.primary_key.push_back(schema.column(name).id);
  if (!request.order_column.empty()) layout.order_column = schema.column(request.order_column).id;
  for (const Column& column : schema.columns) {
    layout.last_column_id = std::max(layout.last_column_id, column.id);
  }
  layout.validate();

  std::vector<std::string> notes;
  std::vector<KeySample> samples;
  for (std::size_t k = 0; k < wishes.size(); ++k) {
    const Column& column = *wishes[k].column;
    ShardingTable& table = layout.keys[k].sharding;
    const bool own_table = wishes[k].like == nullptr;
    if (own_table && table.encoding().kind == Kind::float64)
      notes.push_back(float_key_note(column));
    if (!sample || sample->num_rows() == 0) continue;
    const auto values = sample->column(static_cast<int>(schema.index_of(column.id)));
    samples.emplace_back(column.type, *values);
    const bool pin = own_table && request.sharding == ShardingMethod::frequency;
    if (pin) table = samples.back().balanced_table(table.buckets());
    if (auto note = skew_note(column, table, *values, samples.back(), own_table && !pin)) {
      notes.push_back(*std::move(note));
    }
  }
  if (auto advice = reshard_advice(layout, ring)) notes.push_back(*std::move(advice));
  notes.insert(notes.begin(), layout_summary(layout, ring, samples));
  return {std::move(layout), std::move(notes)};
}

std::uint32_t buckets_for_one_key(const Ring& ring) { return default_buckets(ring.members.size()); }

void check_same_layout(const Layout& existing, const LayoutRequest& request) {
  check_same_primary_key(existing, request);
  std::vector<ColumnId> keys;
  std::vector<std::string> names;
  for (const Key& key : existing.keys) {
    keys.push_back(key.column);
    names.push_back(in_quotes(existing.schema.column(key.column).name));
  }
  if (!request.shard_by.empty() && key_columns(existing.schema, request.shard_by) != keys) {
    refuse_change("--shard-by", keys.empty()
                                    ? "has no keys"
                                    : fmt::format("is sharded by {}", fmt::join(names, ", ")));
  }
  if (request.replicas && *request.replicas != existing.replicas) {
    refuse_change("--replicas", fmt::format("has --replicas {}", existing.replicas));
  }
  const auto wishes = key_wishes(existing.schema, keys, request);
  for (std::size_t k = 0; k < keys.size(); ++k) {
    const ShardingTable& table = existing.keys[k].sharding;
    if (wishes[k].buckets.value_or(table.buckets()) != table.buckets()) {
      refuse_change("--buckets", fmt::format("has {} buckets of {}", table.buckets(), names[k]));
    }
    if (wishes[k].like != nullptr && *wishes[k].like != table) {
      refuse_change("--shard-like", fmt::format("has another sharding table for {}", names[k]));
    }
    // The converse is no conflict: --sharding frequency may well have found nothing to pin.
    if (wishes[k].like == nullptr && request.sharding == ShardingMethod::hash &&
        !table.pins().empty()) {
      refuse_change("--sharding", fmt::format("pins frequent values of {}", names[k]));
    }
  }
}

std::optional<std::string> reshard_advice(const Layout& layout, const Ring& ring) {
  const std::size_t nodes = ring.members.size();
  const auto key =
      std::ranges::min_element(layout.keys, {}, [](const Key& k) { return k.sharding.buckets(); });
  if (key == layout.keys.end() || key->sharding.buckets() >= nodes) return std::nullopt;
  return fmt::format(
      "key {} has fewer buckets ({}) than the cluster has nodes ({}), so some nodes own none of "
      "it; `hh reshard` with --buckets {} would use them all",
      in_quotes(layout.schema.column(key->column).name), key->sharding.buckets(), nodes,
      default_buckets(nodes));
}

Schema key_columns(const Schema& schema, const LayoutRequest& request) {
  Schema keys;
  for (const std::string& key : request.shard_by) keys.columns.push_back(schema.column(key));
  return keys;
}

LayoutChoice choose_by_keys(const Schema& schema, const LayoutRequest& request, const Ring& ring,
                            const Batch& sample) {
  if (!sample) return choose_layout(schema, request, ring, nullptr);
  // It wants every column, but looks only at the keys.
  const Schema keys = key_columns(schema, request);
  std::vector<int> sources;
  sources.reserve(schema.columns.size());
  for (const Column& column : schema.columns)
    sources.push_back(static_cast<int>(keys.find(column.name).value_or(0)));
  return choose_layout(schema, request, ring, unwrap(sample->SelectColumns(sources)));
}

}  // namespace hh
