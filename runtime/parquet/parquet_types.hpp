// Our types and values in Parquet's terms.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/model/types/schema.hpp"

namespace parquet {
class ColumnDescriptor;
namespace schema {
class Node;
}
}  // namespace parquet

namespace hh {

// How a type's values are stored. A decimal takes the narrowest integer that holds its precision.
enum class Physical : std::uint8_t { boolean, int32, int64, int128, float32, float64, bytes };

Physical physical_of(Type type);

// Parquet stores a 16-byte decimal big-endian.
inline Int128 swap_bytes(Int128 value) {
  const Int128 high =
      static_cast<std::int64_t>(__builtin_bswap64(static_cast<std::uint64_t>(value)));
  return high << 64 | __builtin_bswap64(static_cast<std::uint64_t>(value >> 64));
}

std::shared_ptr<parquet::schema::Node> to_parquet(const Schema& schema);
Type from_parquet(const parquet::schema::Node& column);  // Throws `corrupt` if not ours.
Type leaf_type(const parquet::ColumnDescriptor& leaf);   // In a column that from_parquet() accepts.

// A bound in the footer or the page index.
std::string encode_bound(Type type, const Value& value);
Value decode_bound(Type type, std::string_view bytes);

}  // namespace hh
