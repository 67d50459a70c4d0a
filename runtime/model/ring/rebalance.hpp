// Hands buckets from member to member after a join, a leave or a change of weight.
#pragma once

#include <cstdint>
#include <optional>

#include "runtime/model/ring/ring.hpp"

namespace hh {

constexpr std::size_t bucket_count_levels = 13;  // 2^0 to 2^12.
constexpr std::uint16_t no_owner = 0xffff;       // Marks a leaver's buckets.

// Brings every member to within one bucket of its share, at every bucket count, with the fewest
// moves. Beyond those, `grown` (a joiner, or a member whose weight rose) may round its share up at
// the expense of a fuller member.
void rebalance(Ring& ring, std::optional<std::size_t> grown);

}  // namespace hh
