// Turns what a user asked for into a new table's layout.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/model/ring/ring.hpp"
#include "runtime/model/table/layout.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

enum class ShardingMethod : std::uint8_t { hash, frequency };

struct LayoutRequest {
  std::vector<std::string> shard_by;
  std::vector<std::uint32_t> buckets;  // None: chosen. One: for every key. Else one per key.
  std::optional<std::uint32_t> replicas;
  std::optional<ShardingMethod> sharding;
  std::map<std::string, ShardingTable> shard_like;  // By the name of the key that takes it.
  std::vector<std::string> primary_key;  // Without `shard_by`, its first column is the one key.
  std::string order_column;

  void keep_primary_key(const Layout& before);  // Unless it asks for another.
};

struct LayoutChoice {
  Layout layout;
  std::vector<std::string> notes;  // For the user: skew, the fullest node, whether pins help.
};

// `sample` has `schema`'s columns and is drawn from the whole input; it may have no rows.
LayoutChoice choose_layout(const Schema& schema, const LayoutRequest& request, const Ring& ring,
                           const Batch& sample);

std::uint32_t buckets_for_one_key(const Ring& ring);  // What choose_layout() would give it.

// For an append: throws `invalid` if `request` asks for anything that `existing` is not.
void check_same_layout(const Layout& existing, const LayoutRequest& request);

// For `describe`: says when the cluster has outgrown the table's buckets.
std::optional<std::string> reshard_advice(const Layout& layout, const Ring& ring);

// choose_layout() for a sample of only the columns that key_columns() gives. It may be null.
LayoutChoice choose_by_keys(const Schema& schema, const LayoutRequest& request, const Ring& ring,
                            const Batch& sample);
Schema key_columns(const Schema& schema, const LayoutRequest& request);

}  // namespace hh
