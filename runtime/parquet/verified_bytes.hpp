#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "runtime/parquet/part_index.hpp"

namespace hh {

// The only way from a PartSource to a decoder. Reads and verifies each stripe at most once.
class VerifiedBytes {
 public:
  VerifiedBytes(const PartIndex& index, PartSource& source) : index_(&index), source_(&source) {}

  // Reads what is still missing of `ranges`, with one read for each run of stripes.
  void fetch(std::vector<ByteRange> ranges);

  Bytes at(ByteRange range) const;  // It must have been fetched.
  std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  void read(std::uint64_t begin, std::uint64_t end);

  const PartIndex* index_;
  PartSource* source_;
  std::map<std::uint64_t, Bytes> held_;  // By the offset of their end.
  std::uint64_t bytes_read_ = 0;
};

}  // namespace hh
