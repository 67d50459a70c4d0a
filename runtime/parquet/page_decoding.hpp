// Reads chosen values out of decompressed pages, as page_encoding.hpp writes them.
#pragma once

#include <arrow/buffer_builder.h>

#include <cstdint>
#include <span>

#include "runtime/parquet/page_encoding.hpp"

namespace hh {

// Ascending positions: those listed, or with no list all below `size`.
struct Positions {
  std::uint32_t size = 0;
  const std::uint32_t* list = nullptr;

  static Positions of(std::span<const std::uint32_t> list) {
    return {static_cast<std::uint32_t>(list.size()), list.data()};
  }
  bool is_all() const { return list == nullptr; }
  std::uint32_t operator[](std::size_t i) const { return is_all() ? i : list[i]; }
};

// A page's values that are not NULL, and which of them to decode: at least one.
struct PageValues {
  PageEncoding encoding = PageEncoding::plain;
  ByteReader bytes;  // Followed by Buffer's padding.
  std::uint32_t count = 0;
  Positions wanted;
  Bytes stored;  // Which `bytes` may point into.
};

struct PageLevels {
  std::uint32_t values = 0;
  const std::uint8_t* validity = nullptr;  // Null if all rows have a value, or none has.
};

PageLevels decode_levels(ByteReader& page, std::uint32_t rows);

// Each writes page.wanted.size values to `out`. A boolean takes a byte, and floats are decoded as
// the integers of their size.
void decode_numbers(PageValues page, std::uint8_t* out);
void decode_numbers(PageValues page, std::int32_t* out);
void decode_numbers(PageValues page, std::int64_t* out);
void decode_numbers(PageValues page, Int128* out);
void decode_codes(PageValues page, std::uint32_t dictionary_size, std::uint16_t* out);

// Appends the strings to `text`, and writes where each ends in it to `ends`.
void decode_strings(PageValues page, std::int32_t* ends, arrow::BufferBuilder& text);

}  // namespace hh
