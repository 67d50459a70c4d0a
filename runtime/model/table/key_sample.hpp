#pragma once

#include <cstdint>
#include <vector>

#include "runtime/model/table/sharding_table.hpp"

namespace hh {

// How often each value of a key occurs in a sample of rows.
class KeySample {
 public:
  struct Frequency {
    std::uint32_t hash = 0;
    std::uint64_t rows = 0;
  };

  KeySample(Type type, const arrow::Array& values);

  const std::vector<std::uint32_t>& hashes() const { return hashes_; }        // One per row.
  const std::vector<Frequency>& frequencies() const { return frequencies_; }  // Commonest first.

  std::vector<std::uint64_t> rows_per_bucket(const ShardingTable& table) const;

  // Pins the frequent values so as to even out the buckets. No pins if they would not.
  ShardingTable balanced_table(std::uint32_t buckets) const;

 private:
  Type type_;
  std::vector<std::uint32_t> hashes_;
  std::vector<Frequency> frequencies_;
};

}  // namespace hh
