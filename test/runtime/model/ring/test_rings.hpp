#pragma once

#include <string>
#include <vector>

#include "runtime/model/ring/ring.hpp"

namespace hh {

inline Member test_member(std::uint64_t number, double weight = 1) {
  return {{0, number}, "n" + std::to_string(number), weight};
}

inline Ring ring_of(const std::vector<double>& weights) {
  Ring ring;
  for (const double weight : weights) ring = ring.with(test_member(ring.epoch + 1, weight));
  return ring;
}

inline Ring even_ring(std::size_t nodes) { return ring_of(std::vector<double>(nodes, 1)); }

inline Ring zoned_ring(std::size_t nodes, std::size_t zones) {
  Ring ring = even_ring(nodes);
  for (std::size_t i = 0; i < nodes; ++i) ring.members[i].zone = std::to_string(i % zones);
  return ring;
}

}  // namespace hh
