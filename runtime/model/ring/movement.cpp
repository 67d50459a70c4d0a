#include "runtime/model/ring/movement.hpp"

#include <algorithm>

namespace hh {

void Movement::add(std::uint64_t part_bytes, std::span<const NodeId> holders,
                   std::span<const NodeId> wanted) {
  for (const NodeId node : holders) growth_[node] -= static_cast<std::int64_t>(part_bytes);
  for (const NodeId node : wanted) {
    growth_[node] += static_cast<std::int64_t>(part_bytes);
    if (std::ranges::count(holders, node) == 0) bytes_ += part_bytes;
  }
}

std::uint64_t Movement::least_bytes() const {
  std::uint64_t bytes = 0;
  for (const auto& [node, growth] : growth_) bytes += std::max<std::int64_t>(growth, 0);
  return bytes;
}

}  // namespace hh
