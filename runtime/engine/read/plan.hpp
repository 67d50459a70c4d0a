// Which parts a read needs, and where each group of them is best read.
#pragma once

#include <optional>
#include <vector>

#include "runtime/engine/read/slice.hpp"
#include "runtime/query/predicate.hpp"

namespace hh {

struct PlanRequest {
  Predicate where;
  std::optional<std::string> by;
  std::optional<std::uint64_t> bucket;
  std::uint64_t partition_bytes = 128 * mib;
};

struct PlannedSlice {
  Slice slice;
  // Before the filter. For an earlier version's share of a part they are estimates, which add up.
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
};

struct Partition {
  std::vector<Bucket> buckets;
  std::vector<PlannedSlice> parts;
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
  std::vector<NodeId> nodes;  // Up to three, best first.
  bool sorted = false;        // Its rows come in the key's order, and none has a NULL key.
};

struct Plan {
  // An index in the layout's keys. None if no key was asked for, and some part spans buckets.
  std::optional<std::size_t> key;
  std::vector<Partition> partitions;
};

Plan plan_read(const Snapshot& snapshot, const ClusterView& view, const PlanRequest& request);

// The partition's own nodes, and then some others, since any node can fetch what it lacks.
std::vector<NodeId> nodes_to_try(const Partition& partition, const ClusterView& view);

}  // namespace hh
