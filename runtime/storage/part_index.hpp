#pragma once

#include <memory>
#include <vector>

#include "runtime/table/part.hpp"

namespace hh {

// One copy of a part, as unverified bytes.
class PartSource {
 public:
  virtual ~PartSource() = default;
  virtual Bytes read(ByteRange range) = 0;  // All of it, or throws.
};

// A part's verified tail: its checksums, and where its blocks and columns are. It is the same for
// every copy. Immutable and thread-safe.
class PartIndex {
 public:
  // `tail` is the unverified bytes at part.tail(). Throws `corrupt` or `unsupported`.
  static std::shared_ptr<const PartIndex> open(const Part& part, const Bytes& tail);

  std::size_t memory_bytes() const;  // For the cache's budget.

  // All that a Parquet reader touches to read `columns` of every block, with the file's first
  // bytes and its tail: ascending, disjoint, and each fit for verify().
  std::vector<ByteRange> ranges(const std::vector<ColumnId>& columns) const;

  // Throws `corrupt` unless `bytes` are the file's from `offset`. Both ends must lie on a multiple
  // of 64 KiB before the tail, at the tail's start, or at the file's end.
  void verify(std::uint64_t offset, std::string_view bytes) const;
};

}  // namespace hh
