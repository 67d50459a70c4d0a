#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include <span>
#include "runtime/model/table/part.hpp"
#include "runtime/parquet/checksum_table.hpp"
#include "runtime/parquet/page_compression.hpp"

namespace hh {

// One copy of a part, as unverified bytes.
class PartSource {
 public:
  virtual ~PartSource() = default;
  virtual Bytes read(ByteRange range) = 0;                            // All of it, or throws.
  virtual void start_reads(std::span<const ByteRange> /*ranges*/) {}  // As File's.
};

struct PageLocation {
  ByteRange bytes;  // With its header.
  std::uint32_t first_row = 0;
  std::uint32_t rows = 0;
};

// One column of one block.
struct ChunkIndex {
  Type type;  // As written; the table's column may since have been widened.
  Codec codec = Codec::snappy;
  ByteRange bytes;
  ByteRange dictionary;  // Empty if there is none.
  std::uint64_t uncompressed_bytes = 0;
  std::vector<PageLocation> pages;
  ColumnStats stats;
  std::string_view page_bounds;  // Parquet's column index, within the tail; may be empty.
  // A nested column has only its type, bytes, NULL count and these: its Parquet columns, in order.
  std::vector<ChunkIndex> leaves;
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

  const ChecksumTable& checksums() const { return checksums_; }
  std::uint64_t file_bytes() const { return checksums_.body_bytes() + tail_.size(); }
  std::uint32_t block_rows(std::uint32_t block) const;
  ByteRange origins(std::uint32_t block) const;  // Throws `corrupt` if the part has none.

  bool has_column_outside(const Schema& schema) const;  // One that has since been dropped.

  // Null if the part lacks the column.
  const ChunkIndex* chunk(std::uint32_t block, ColumnId column) const;

  // The statistics of each page of `chunk`, or none if it has only its own. Here and in a chunk's,
  // `nans` is unknown_count for floats without bounds.
  static std::vector<ColumnStats> page_stats(const ChunkIndex& chunk);

 private:
  void read_footer(const Part& part);

  PartId id_;
  Bytes tail_;
  ChecksumTable checksums_;
  std::vector<std::pair<ColumnId, std::uint32_t>> positions_;  // Of the columns; sorted by id.
  std::vector<std::uint32_t> block_rows_;
  std::vector<ByteRange> origins_;
  std::vector<ChunkIndex> chunks_;  // Block by block.
};

// The whole file, in ranges that PartIndex can verify.
std::vector<ByteRange> verifiable_steps(const Part& part);

// Checks the footer and every byte. `read` is as PartSource's. Throws `corrupt` or `unsupported`.
void verify_part(const Part& part, const std::function<Bytes(ByteRange)>& read);

}  // namespace hh
