#pragma once

#include <cstdint>
#include <span>

#include "runtime/types/arrow_bridge.hpp"

namespace hh {

// A copy of these rows, in this order.
Batch take_rows(const Batch& rows, std::span<const std::uint32_t> numbers);

}  // namespace hh
