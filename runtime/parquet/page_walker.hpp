#pragma once

#include <arrow/buffer.h>

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "runtime/parquet/page_decoding.hpp"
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

// Appends what reading `rows` of a chunk takes.
void add_page_ranges(const ChunkIndex& chunk, Positions rows, std::vector<ByteRange>& ranges);

// How many of `rows`, from number `done` on, are in `page`. The earlier ones are before it.
std::uint32_t rows_in_page(const PageLocation& page, Positions rows, std::uint32_t done);

// The pages of one Parquet column that hold `rows`, with those rows turned into positions among
// each page's values. What a call returns is valid until the next.
class ValuePages {
 public:
  virtual ~ValuePages() = default;

  PageValues dictionary();                       // The chunk must have one.
  virtual std::optional<PageValues> next() = 0;  // Skips pages in which the rows have no value.

  const ChunkIndex& chunk() const { return *chunk_; }
  std::uint32_t rows() const { return rows_.size; }
  std::uint32_t slots() const { return slots_; }  // The rows' values and NULLs.
  // After the last page: a bit for each slot. May be null if none is NULL.
  const std::shared_ptr<arrow::Buffer>& validity() const { return validity_; }

 protected:
  ValuePages(const ChunkIndex& chunk, Positions rows, const VerifiedBytes& bytes)
      : chunk_(&chunk), rows_(rows), bytes_(&bytes), slots_(rows.size) {}

  PageValues open(ByteRange range, ByteWriter& decompressed) const;
  [[noreturn]] static void refuse_page(const PageLocation& page);

  const ChunkIndex* chunk_;
  Positions rows_;
  const VerifiedBytes* bytes_;
  std::uint32_t slots_;
  ByteWriter page_;
  std::shared_ptr<arrow::Buffer> validity_;
};

// For a flat column. Decompresses one page at a time.
class PageWalker final : public ValuePages {
 public:
  PageWalker(const ChunkIndex& chunk, Positions rows, const VerifiedBytes& bytes);

  std::optional<PageValues> next() override;

 private:
  Positions select(const PageLocation& page, const PageLevels& levels, std::uint32_t rows);

  std::size_t next_page_ = 0;
  std::uint32_t rows_done_ = 0;
  std::vector<std::uint32_t> wanted_;
};

}  // namespace hh
