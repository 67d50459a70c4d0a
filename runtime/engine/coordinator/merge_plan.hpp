// What a compaction does: which row sets it takes, and what it makes of them.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/meta/catalog/history.hpp"

namespace hh {

enum class MergeScope : std::uint8_t {
  overdue,  // While a table is being written: only where the gain is large for the bytes written.
  settle,   // Every row ends up sorted, and every run on its owner.
  useful,   // Also every small part or segment is merged.
  all,
};

struct Merge {
  enum class Kind : std::uint8_t {
    fresh,  // Fresh parts become fewer fresh parts.
    sort,   // Anything becomes one segment.
    refit,  // One segment gets other seats, or loses its marked rows. Its other runs stay.
  };

  Kind kind = Kind::fresh;
  std::vector<RowSet> inputs;  // In the order of their commits.
};

// `seats` are those that a new segment would get. `as_copy`, it makes only segments, since only
// those can say which parts of the source they have. The source merges its fresh parts itself.
std::vector<Merge> plan_merges(const Snapshot& table, const std::vector<ColumnId>& order,
                               const Seats& seats, MergeScope scope, bool as_copy = false);

// Only what takes the rows that were marked by `version` out of the files.
std::vector<Merge> plan_erasure(const Snapshot& table, Version version);

// Those that a settled table would not have.
std::uint64_t unsorted_rows(const Snapshot& table);

}  // namespace hh
