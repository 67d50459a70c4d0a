// Proofs that a condition holds for no row of a bucket, part, block or page.
#pragma once

#include <span>
#include <vector>

#include "runtime/model/table/part.hpp"
#include "runtime/query/condition.hpp"

namespace hh {

// Fills in every SetTest::hashes, without which no bucket is pruned.
void list_hashes(Condition& condition);

// For each bucket of `key`, whether it can hold a match.
std::vector<bool> possible_buckets(const Condition& condition, const Key& key);

// What is known about some rows.
struct Evidence {
  std::uint64_t rows = 0;
  std::span<const ColumnStats> stats;
  std::span<const Key> keys;
  const Box* box = nullptr;  // Needed if there are keys.
};

bool may_hold(const Condition& condition, const Evidence& evidence);

}  // namespace hh
