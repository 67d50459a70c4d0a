#pragma once

#include "runtime/model/table/sharding_table.hpp"

namespace hh {

// `value` has the key column's type.
inline Bucket bucket_of(const ShardingTable& table, const Value& value) {
  return table.bucket_of_hash(hash_value(table.encoding(), value));
}

}  // namespace hh
