#pragma once

#include <arrow/buffer.h>

#include <optional>
#include <vector>

#include "runtime/scan/page_decoding.hpp"
#include "runtime/scan/verified_bytes.hpp"

namespace hh {

// Appends what a PageWalker reads for `rows`.
void add_page_ranges(const ChunkIndex& chunk, Positions rows, std::vector<ByteRange>& ranges);

// Decompresses the pages of a chunk that hold `rows`, one at a time, and turns those rows into
// positions among each page's values. What a call returns is valid until the next.
class PageWalker {
 public:
  PageWalker(const ChunkIndex& chunk, Positions rows, const VerifiedBytes& bytes);

  PageValues dictionary();           // The chunk must have one.
  std::optional<PageValues> next();  // Skips pages in which all of the rows are NULL.

  // After the last page: a bit for each of `rows`, or null if the chunk has no NULL.
  const std::shared_ptr<arrow::Buffer>& validity() const { return validity_; }

 private:
  PageValues open(ByteRange range);
  Positions select(const PageLocation& page, const PageLevels& levels, std::uint32_t rows);

  const ChunkIndex* chunk_;
  Positions rows_;
  const VerifiedBytes* bytes_;
  std::size_t next_page_ = 0;
  std::uint32_t rows_done_ = 0;
  ByteWriter page_;
  std::vector<std::uint32_t> wanted_;
  std::shared_ptr<arrow::Buffer> validity_;
};

}  // namespace hh
