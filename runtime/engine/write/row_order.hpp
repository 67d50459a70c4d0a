#pragma once

#include <span>
#include <vector>

#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

// The numbers of the batches' rows, in the order of these columns: ascending, with NaN after
// numbers and NULL last. Rows that tie keep their order. It takes up to 40 bytes a row meanwhile.
std::vector<std::uint32_t> sorted_order(const std::vector<Batch>& batches,
                                        std::span<const int> columns);

// The same, but cheaper: among a few neighbours, the order may be left as it was.
std::vector<std::uint32_t> rough_order(const Batch& rows, std::span<const int> columns);

}  // namespace hh
