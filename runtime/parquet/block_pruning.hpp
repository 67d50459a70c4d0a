// What a block's statistics and page index say about a filter, whose columns are `tested`.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/parquet/part_index.hpp"
#include "runtime/query/predicate.hpp"

namespace hh {

struct RowRange {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;

  bool operator==(const RowRange&) const = default;
};

// False only if the statistics of the whole block prove that no row matches.
bool chunks_may_match(const PartIndex& index, std::uint32_t block, const Predicate& where,
                      const Schema& tested);

// The rows that the page index cannot rule out: ascending, with neighbours joined.
std::vector<RowRange> candidate_rows(const PartIndex& index, std::uint32_t block,
                                     const Predicate& where, const Schema& tested);

}  // namespace hh
