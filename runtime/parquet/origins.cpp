#include "runtime/parquet/origins.hpp"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>

#include "runtime/parquet/page_compression.hpp"

namespace hh {

std::string encode_origins(const BatchSlices& slices, std::uint32_t rows) {
  std::string planes(sizeof(std::int64_t) * rows, '\0');
  for (std::size_t row = 0; const BatchSlice& slice : slices) {
    const auto* origins = slice.of->column_data().back()->GetValues<std::uint64_t>(1) + slice.first;
    for (std::int64_t i = 0; i < slice.rows; ++i, ++row) {
      std::size_t at = row;
      for (std::uint64_t rest = origins[i]; rest != 0; rest >>= 8, at += rows)
        planes[at] = static_cast<char>(rest);
    }
  }
  ByteWriter scratch;
  return std::string(compress_page(Codec::zstd, planes, scratch));
}

std::vector<std::int64_t> decode_origins(std::string_view bytes, std::uint32_t rows) {
  ByteWriter scratch;
  const std::size_t size = sizeof(std::int64_t) * rows;
  const std::string_view planes = decompress_page(Codec::zstd, bytes, size, scratch);
  if (planes.size() != size) fail(Code::corrupt, "a block lacks some of its rows' origins");
  std::vector<std::int64_t> origins(rows);
  for (std::size_t plane = 0; plane < sizeof(std::int64_t); ++plane) {
    for (std::size_t row = 0; row < rows; ++row)
      origins[row] |= std::int64_t{static_cast<std::uint8_t>(planes[plane * rows + row])}
                      << 8 * plane;
  }
  return origins;
}

}  // namespace hh
