#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "runtime/base/ids.hpp"

namespace hh {

// What it takes to get parts from where they are to where they belong.
class Movement {
 public:
  void add(std::uint64_t part_bytes, std::span<const NodeId> holders,
           std::span<const NodeId> wanted);

  std::uint64_t bytes() const { return bytes_; }
  // If any copies would do, as long as each node ended with as many bytes as it is to have.
  std::uint64_t least_bytes() const;

 private:
  std::uint64_t bytes_ = 0;
  std::map<NodeId, std::int64_t> growth_;
};

}  // namespace hh
