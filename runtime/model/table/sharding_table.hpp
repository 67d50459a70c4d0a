#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "runtime/base/ids.hpp"
#include "runtime/model/types/arrow_bridge.hpp"
#include "runtime/model/types/type.hpp"

namespace hh {

constexpr std::uint32_t max_buckets = 4096;
constexpr std::size_t max_pins = 1024;  // A key's; four keys' pins are stored in 32 KiB.

// The widest type whose values hash exactly like `type`'s. Keys can share a sharding table only
// if this is the same for both.
Type hash_encoding(Type type);

// Iceberg's bucket hash with the sign bit cleared. NULL hashes to 0.
std::uint32_t hash_value(Type type, const Value& value);
// `values` has the type to_arrow(type), and `hashes` at least its length.
void hash_column(Type type, const arrow::Array& values, std::span<std::uint32_t> hashes);

// Sends all values with one hash to a chosen bucket. A hash, unlike the value, is small and keeps
// users' data out of the metadata. Hash 0, which is NULL's, is never pinned.
struct Pin {
  std::uint32_t hash = 0;
  Bucket bucket{};

  bool operator==(const Pin&) const = default;
};

// Maps one key's values to buckets. Immutable.
class ShardingTable {
 public:
  // Refuses a count that is not a power of two up to max_buckets, and pins that do not fit.
  ShardingTable(Type encoding, std::uint32_t buckets, std::vector<Pin> pins = {});

  Type encoding() const { return encoding_; }
  std::uint32_t buckets() const { return buckets_; }
  const std::vector<Pin>& pins() const { return pins_; }  // Ascending by hash.
  std::string identity() const;                           // A hex digest of the three above.

  Bucket bucket_of_hash(std::uint32_t hash) const {
    if (!slots_.empty()) {
      const std::size_t last = slots_.size() - 1;
      for (std::size_t at = hash & last; slots_[at].hash != 0; at = (at + 1) & last) {
        if (slots_[at].hash == hash) return slots_[at].bucket;
      }
    }
    return static_cast<Bucket>(hash & (buckets_ - 1));
  }

  bool operator==(const ShardingTable&) const = default;

 private:
  Type encoding_;
  std::uint32_t buckets_;
  std::vector<Pin> pins_;
  std::vector<Pin> slots_;  // The pins again, as an open-addressed table where hash 0 is a gap.
};

}  // namespace hh
