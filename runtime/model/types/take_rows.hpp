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

}  // namespace hh
