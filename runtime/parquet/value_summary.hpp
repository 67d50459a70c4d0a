// The statistics of a page, which add up to those of a block's column and of a part's.
#pragma once

#include <cstdint>

#include "runtime/parquet/column_values.hpp"

namespace hh {

constexpr std::size_t max_bound_bytes = 64;

struct ValueSummary {
  std::uint64_t nulls = 0;
  std::uint64_t nans = 0;
  std::uint64_t ordered = 0;  // Values that are neither.
  // Bounds of the ordered values. Where there are some, only `upper` can be missing: not every
  // long string has a short one above it.
  Value lower;
  Value upper;
  bool exact = true;  // Both bounds are known to be among the values.

  void add(const ValueSummary& other);
};

// Leaves `nulls` at zero.
ValueSummary summarize(const ValueSpan& values, Type type);

// The same for the strings of `values` at `positions`.
ValueSummary summarize(const StringSpan& values, std::span<const std::uint32_t> positions,
                       Type type);

// Of at least one value. Unlike std::ranges::minmax, they are vectorised.
std::pair<std::int32_t, std::int32_t> least_and_most(std::span<const std::int32_t> values);
std::pair<std::int64_t, std::int64_t> least_and_most(std::span<const std::int64_t> values);

}  // namespace hh
