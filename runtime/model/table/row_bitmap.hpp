#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct roaring_bitmap_s;

namespace hh {

// Some rows of a part, by their positions in its file. Compressed, immutable and cheap to copy.
class RowBitmap {
 public:
  RowBitmap() = default;
  explicit RowBitmap(std::span<const std::uint32_t> positions);
  static RowBitmap joined(std::span<const RowBitmap> bitmaps);
  static RowBitmap parse(std::string_view bytes);  // Throws `corrupt`.

  std::string bytes() const;
  std::uint64_t count() const { return count_; }
  bool empty() const { return count_ == 0; }
  // Those among `rows` rows from `first` on, ascending and counted from there.
  std::vector<std::uint32_t> within(std::uint64_t first, std::uint64_t rows) const;

  bool operator==(const RowBitmap& other) const;

 private:
  void adopt(roaring_bitmap_s* bitmap);

  std::shared_ptr<const roaring_bitmap_s> bitmap_;
  std::uint64_t count_ = 0;
};

}  // namespace hh
