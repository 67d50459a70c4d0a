// Picking rows by their numbers.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

std::vector<std::uint32_t> every_row(std::size_t rows);  // 0, 1, 2...

// A copy of these rows, in this order.
Batch take_rows(const Batch& rows, std::span<const std::uint32_t> numbers);

// The same, of rows that are numbered through several batches, and in batches of `batch_rows`. It
// copies a column at a time and then lets go of it, so the rows are never in memory twice.
std::vector<Batch> take_rows(std::vector<Batch> batches, std::span<const std::uint32_t> numbers,
                             std::size_t batch_rows);

}  // namespace hh
