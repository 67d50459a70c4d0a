// Compressing one page.
#pragma once

#include <cstdint>
#include <string_view>

#include "runtime/parquet/bit_packing.hpp"

namespace hh {

// In order of how small they make text, and of how long they take over it.
enum class Codec : std::uint8_t { lz4, snappy, zstd };

// Results are in `scratch`, which is overwritten.
std::string_view compress_page(Codec codec, std::string_view page, ByteWriter& scratch);
// In the codec's format, but not compressed.
std::string_view wrap_page(Codec codec, std::string_view page, ByteWriter& scratch);
// Throws `corrupt`, also if the page is larger than `max_bytes`. A page that was only wrapped is
// given where it is.
std::string_view decompress_page(Codec codec, std::string_view compressed, std::uint64_t max_bytes,
                                 ByteWriter& scratch);

}  // namespace hh
