// One column of a block, copied out of its slices into the form that Parquet stores.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "runtime/model/types/batch_slice.hpp"

namespace hh {

// Adjacent strings, with as much of std::span's interface as the encoders use. Buffer's padding
// follows the last one.
class StringSpan {
 public:
  using value_type = std::string_view;

  StringSpan(const std::int32_t* offsets, const char* text, std::size_t size)
      : offsets_(offsets), text_(text), size_(size) {}

  std::size_t size() const { return size_; }
  std::string_view operator[](std::size_t i) const { return between(i, i + 1); }
  StringSpan subspan(std::size_t first, std::size_t size) const {
    return {offsets_ + first, text_, size};
  }
  std::string_view joined() const { return between(0, size_); }

 private:
  std::string_view between(std::size_t first, std::size_t end) const {
    return {text_ + offsets_[first], static_cast<std::size_t>(offsets_[end] - offsets_[first])};
  }

  const std::int32_t* offsets_;
  const char* text_;
  std::size_t size_;
};

// In the order of Physical. A boolean takes a byte.
using ValueSpan = std::variant<std::span<const std::uint8_t>, std::span<const std::int32_t>,
                               std::span<const std::int64_t>, std::span<const Int128>,
                               std::span<const float>, std::span<const double>, StringSpan>;

struct ColumnValues {
  std::uint32_t rows = 0;
  std::uint32_t nulls = 0;
  ValueSpan values;  // Those that are not NULL. Points into `fixed` and `text`, or into `decoded`.
  Buffer validity;   // One bit a row, if there are nulls.
  Buffer fixed;
  Buffer text;
  // If the values came with one dictionary and none is NULL: as they came, and decoded.
  std::shared_ptr<arrow::ArrayData> coded;
  std::shared_ptr<arrow::ArrayData> decoded;
};

// A page holds its text and 4 bytes a row, and Snappy's worst case must fit a 32-bit size.
constexpr std::size_t max_block_text_bytes = 1536 * mib;
constexpr std::uint32_t max_block_rows = 1U << 24;

// Both throw `invalid` beyond max_block_text_bytes, and for a decimal that
// does not fit its stored width.
ColumnValues gather_column(const BatchSlices& slices, int column, Type type);
ColumnValues gather_values(const arrow::ArrayDataVector& arrays, Type type);  // None is empty.

}  // namespace hh
