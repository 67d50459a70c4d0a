#pragma once

#include <cstdint>
#include <set>
#include <string>

namespace hh {

// Nodes report their work at a stream's end, so that of a broken stream counts only as its node
// and its rows.
struct ScanStats {
  std::uint64_t rows = 0;
  std::uint64_t parts_total = 0;
  std::uint64_t parts_read = 0;
  std::uint64_t blocks_read = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_between_nodes = 0;
  std::set<std::string> nodes;

  void add(const ScanStats& other) {
    rows += other.rows;
    parts_read += other.parts_read;
    blocks_read += other.blocks_read;
    bytes_read += other.bytes_read;
    bytes_between_nodes += other.bytes_between_nodes;
    nodes.insert(other.nodes.begin(), other.nodes.end());
  }
};

}  // namespace hh
