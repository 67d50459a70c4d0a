// One node's share of a new segment: some runs of one key and, for the first key, their guards.
#pragma once

#include "runtime/engine/write/part_rewriter.hpp"

namespace hh {

struct RunOrder {
  SegmentRef segment;  // Without parts.
  std::vector<RowSet> inputs;
  std::size_t key = 0;
  std::vector<Bucket> buckets;
};

// The arguments must outlive these calls.
Future<std::vector<Part>> write_runs(const Rewriting& work, const RunOrder& order);
// For the first key's runs of the one input, which the new segment takes over without marked rows.
Future<std::vector<Part>> write_guards(const Rewriting& work, const RunOrder& order);

}  // namespace hh
