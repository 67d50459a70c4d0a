// Which parts a compaction merges, and where it cuts the result.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/meta/catalog/history.hpp"

namespace hh {

enum class MergeScope : std::uint8_t {
  overdue,  // Only where the gain is large for the bytes written.
  useful,   // Every small or unordered part.
  all,
};

// Groups of parts, each of one cell, in the order of their commits.
std::vector<std::vector<const Part*>> plan_merges(const Snapshot& table,
                                                  const std::vector<ColumnId>& order,
                                                  MergeScope scope);

}  // namespace hh
