#pragma once

#include <vector>

#include "runtime/parquet/leaf_levels.hpp"
#include "runtime/parquet/page_walker.hpp"

namespace hh {

// The pages of a nested column's leaf that hold `rows`. It decompresses all of them at once,
// because only their levels say how many values those rows have.
class LeafPages final : public ValuePages {
 public:
  LeafPages(const ChunkIndex& leaf, Depth depth, Positions rows, const VerifiedBytes& bytes);

  std::optional<PageValues> next() override;

  const LeafLevels& levels() const { return levels_; }  // Of `rows` alone.

 private:
  struct Page {
    ByteWriter bytes;
    PageValues values;
    std::vector<std::uint32_t> wanted;
  };

  void add_page(const PageLocation& location, Positions rows, std::uint32_t rows_done);

  LeafLevels levels_;
  std::vector<Page> pages_;
  std::size_t next_page_ = 0;
};

// The slots of the Arrow array at one place on the way to a leaf.
struct Slots {
  std::uint32_t count = 0;
  std::uint32_t nulls = 0;
  std::shared_ptr<arrow::Buffer> validity;  // Null if there are no nulls.
};

// `depth` is that of the array's values that are not NULL.
Slots slots_at(Depth depth, const LeafLevels& levels);

}  // namespace hh
