// The contents of a Parquet page before compression. page_decoding.hpp is the reverse.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "runtime/parquet/bit_packing.hpp"
#include "runtime/parquet/column_values.hpp"
#include "runtime/parquet/dictionary.hpp"

namespace hh {

enum class PageEncoding : std::uint8_t {
  plain,
  dictionary,    // RLE_DICTIONARY
  delta,         // DELTA_BINARY_PACKED
  delta_length,  // DELTA_LENGTH_BYTE_ARRAY
};

// How one column of one block is stored.
struct EncodingChoice {
  PageEncoding encoding = PageEncoding::plain;
  std::optional<Dictionary> dictionary;
  std::uint32_t page_rows = 0;  // A power of two, at least 8: a page's validity starts on a byte.
};

// `is_leaf`: of a nested column.
EncodingChoice choose_encoding(const ColumnValues& column, bool is_leaf, bool allow_dictionary);

constexpr std::size_t delta_miniblock_values = 128;
constexpr std::size_t delta_miniblocks = 4;  // To a block.

// Which of `rows` rows hold the `values` that are not NULL. `validity` is read only if some do and
// some do not.
void encode_levels(const char* validity, std::size_t rows, std::size_t values, ByteWriter& out);
// For a page of deltas, which has no NULL. Within a run of repeated levels, Spark 4.1 can ask for
// no values, which makes it lose its place among the deltas; among packed levels it does not.
void encode_packed_levels(std::size_t rows, ByteWriter& out);
// One kind of level of a nested column's leaf. Writes nothing if `most` is 0.
void encode_leaf_levels(std::span<const std::int16_t> levels, std::int16_t most, ByteWriter& out);

void encode_plain(const ValueSpan& values, ByteWriter& out);
void encode_codes(std::span<const std::uint16_t> codes, unsigned width, ByteWriter& out);

// The values must lie within 2^30 (int32) or 2^55 (int64) of each other.
void encode_delta(std::span<const std::int32_t> values, ByteWriter& out);
void encode_delta(std::span<const std::int64_t> values, ByteWriter& out);
void encode_delta_length(const StringSpan& values, ByteWriter& out);

}  // namespace hh
