// The origins of a block's rows. They follow the block's chunks, but Parquet's footer has no column
// for them, so other programs see only the table's own columns.
//
// They are 64-bit numbers, stored byte plane by byte plane in one zstd frame. The footer's
// key-value metadata lists each block's offset and size under `origins_key`.
#pragma once

#include <string>
#include <vector>

#include "runtime/model/types/batch_slice.hpp"

namespace hh {

constexpr const char* origins_key = "hh.origins";

// Of the last column of each slice.
std::string encode_origins(const BatchSlices& slices, std::uint32_t rows);
std::vector<std::int64_t> decode_origins(std::string_view bytes, std::uint32_t rows);

}  // namespace hh
