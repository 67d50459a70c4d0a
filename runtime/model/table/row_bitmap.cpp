#include "runtime/model/table/row_bitmap.hpp"

#include <roaring/roaring.h>

#include "runtime/base/error.hpp"

namespace hh {

void RowBitmap::adopt(roaring_bitmap_s* bitmap) {
  if (bitmap == nullptr) throw std::bad_alloc();
  bitmap_.reset(bitmap, roaring_bitmap_free);
  roaring_bitmap_run_optimize(bitmap);
  roaring_bitmap_shrink_to_fit(bitmap);
  count_ = roaring_bitmap_get_cardinality(bitmap);
}

RowBitmap::RowBitmap(std::span<const std::uint32_t> positions) {
  adopt(roaring_bitmap_of_ptr(positions.size(), positions.data()));
}

RowBitmap RowBitmap::joined(std::span<const RowBitmap> bitmaps) {
  if (bitmaps.size() == 1) return bitmaps.front();
  // Not roaring_bitmap_or_many(), which turns even a few rows of a block into 8 KiB of bits.
  roaring_bitmap_t* all = roaring_bitmap_create();
  for (const RowBitmap& each : bitmaps) {
    if (all != nullptr && !each.empty()) roaring_bitmap_or_inplace(all, each.bitmap_.get());
  }
  RowBitmap result;
  result.adopt(all);
  return result;
}

RowBitmap RowBitmap::parse(std::string_view bytes) {
  roaring_bitmap_t* parsed = roaring_bitmap_portable_deserialize_safe(bytes.data(), bytes.size());
  if (parsed == nullptr) fail(Code::corrupt, "a bitmap of marked rows is malformed");
  RowBitmap result;
  result.adopt(parsed);
  return result;
}

std::string RowBitmap::bytes() const {
  const RowBitmap all = bitmap_ ? *this : joined({});
  std::string bytes(roaring_bitmap_portable_size_in_bytes(all.bitmap_.get()), 0);
  roaring_bitmap_portable_serialize(all.bitmap_.get(), bytes.data());
  return bytes;
}

std::vector<std::uint32_t> RowBitmap::within(std::uint64_t first, std::uint64_t rows) const {
  std::vector<std::uint32_t> found;
  if (empty() || first > UINT32_MAX) return found;
  roaring_uint32_iterator_t at;
  roaring_init_iterator(bitmap_.get(), &at);
  for (bool more = roaring_move_uint32_iterator_equalorlarger(&at, first);
       more && at.current_value - first < rows; more = roaring_advance_uint32_iterator(&at)) {
    found.push_back(at.current_value - first);
  }
  return found;
}

bool RowBitmap::operator==(const RowBitmap& other) const {
  return count_ == other.count_ &&
         (empty() || roaring_bitmap_equals(bitmap_.get(), other.bitmap_.get()));
}

}  // namespace hh
