// Apache Iceberg's bucket hash: 32-bit MurmurHash3 with seed 0 over each type's byte encoding.
// Murmur is spelled out here so that it inlines and, for fixed-width values, vectorises; a test
// holds it to libmurmurhash.
#include <arrow/array/array_base.h>
#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>

#include <array>
#include <bit>
#include <limits>

#include "runtime/base/also_for_avx2.hpp"
#include "runtime/base/little_endian.hpp"
#include "runtime/model/table/sharding_table.hpp"

namespace hh {
namespace {

constexpr std::uint32_t scramble(std::uint32_t word) {
  return std::rotl(word * 0xcc9e2d51U, 15) * 0x1b873593U;
}

constexpr std::uint32_t absorb(std::uint32_t state, std::uint32_t word) {
  return std::rotl(state ^ scramble(word), 13) * 5 + 0xe6546b64U;
}

constexpr std::uint32_t finish(std::uint32_t state, std::uint32_t size) {
  state ^= size;
  state = (state ^ (state >> 16)) * 0x85ebca6bU;
  state = (state ^ (state >> 13)) * 0xc2b2ae35U;
  return (state ^ (state >> 16)) & 0x7fffffffU;
}

inline std::uint32_t hash_bytes(const std::uint8_t* bytes, std::size_t size) {
  std::uint32_t state = 0;
  std::size_t at = 0;
  for (; at + 4 <= size; at += 4) state = absorb(state, load_as<std::uint32_t>(bytes + at));
  std::uint32_t rest = 0;
  for (std::size_t end = size; end > at; --end) rest = rest << 8 | bytes[end - 1];
  return finish(state ^ scramble(rest), static_cast<std::uint32_t>(size));
}

// Eight little-endian bytes, whatever the integer's width.
constexpr std::uint32_t hash_integer(std::int64_t value) {
  const auto bits = static_cast<std::uint64_t>(value);
  const std::uint32_t low = absorb(0, static_cast<std::uint32_t>(bits));
  return finish(absorb(low, static_cast<std::uint32_t>(bits >> 32)), 8);
}

// Values that compare equal must share a bucket, so there is one zero and one NaN (Java's).
constexpr std::uint32_t hash_real(double value) {
  constexpr std::int64_t infinity = 0x7ff0000000000000;
  constexpr std::int64_t nan = 0x7ff8000000000000;
  const auto bits = std::bit_cast<std::int64_t>(value);
  const std::int64_t magnitude = bits & std::numeric_limits<std::int64_t>::max();
  const std::int64_t number = magnitude == 0 ? 0 : bits;
  return hash_integer(magnitude > infinity ? nan : number);
}

// The unscaled value in the fewest big-endian two's-complement bytes.
std::uint32_t hash_decimal(Int128 value) {
  const auto high = static_cast<std::uint64_t>(value >> 64);
  const auto low = static_cast<std::uint64_t>(value);
  const std::uint64_t sign = value < 0 ? ~std::uint64_t{0} : 0;
  const int sign_bits =
      high != sign ? std::countl_zero(high ^ sign) : 64 + std::countl_zero(low ^ sign);
  const auto skipped = static_cast<std::size_t>(sign_bits - 1) / 8;
  const std::array words{__builtin_bswap64(high), __builtin_bswap64(low)};
  return hash_bytes(reinterpret_cast<const std::uint8_t*>(words.data()) + skipped, 16 - skipped);
}

HH_ALSO_FOR_AVX2 void hash_all(const std::int32_t* values, std::size_t size, std::uint32_t* out) {
  for (std::size_t i = 0; i < size; ++i) out[i] = hash_integer(values[i]);
}

HH_ALSO_FOR_AVX2 void hash_all(const std::int64_t* values, std::size_t size, std::uint32_t* out) {
  for (std::size_t i = 0; i < size; ++i) out[i] = hash_integer(values[i]);
}

HH_ALSO_FOR_AVX2 void hash_all(const float* values, std::size_t size, std::uint32_t* out) {
  for (std::size_t i = 0; i < size; ++i) out[i] = hash_real(values[i]);
}

HH_ALSO_FOR_AVX2 void hash_all(const double* values, std::size_t size, std::uint32_t* out) {
  for (std::size_t i = 0; i < size; ++i) out[i] = hash_real(values[i]);
}

void hash_booleans(const arrow::ArrayData& data, std::span<std::uint32_t> hashes) {
  const auto* bits = data.GetValues<std::uint8_t>(1, 0);
  const auto first = static_cast<std::size_t>(data.offset);
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    hashes[i] = arrow::bit_util::GetBit(bits, first + i) ? hash_integer(1) : hash_integer(0);
  }
}

void hash_decimals(const arrow::ArrayData& data, std::span<std::uint32_t> hashes) {
  const auto* bytes = data.GetValues<std::uint8_t>(1, data.offset * 16);
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    // Arrow promises only 8-byte alignment.
    hashes[i] = hash_decimal(load_as<Int128>(bytes + i * 16));
  }
}

void hash_strings(const arrow::ArrayData& data, std::span<std::uint32_t> hashes) {
  const auto* offsets = data.GetValues<std::int32_t>(1);
  const auto* bytes = data.GetValues<std::uint8_t>(2, 0);
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    hashes[i] =
        hash_bytes(bytes + offsets[i], static_cast<std::size_t>(offsets[i + 1] - offsets[i]));
  }
}

void clear_nulls(const arrow::Array& values, std::span<std::uint32_t> hashes) {
  if (values.null_count() == 0) return;
  const std::uint8_t* valid = values.null_bitmap_data();
  const auto first = static_cast<std::size_t>(values.offset());
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    hashes[i] *= static_cast<std::uint32_t>(arrow::bit_util::GetBit(valid, first + i));
  }
}

template <class Held>
const Held& held_as(Type type, const Value& value) {
  const auto* held = std::get_if<Held>(&value);
  if (held == nullptr) fail(Code::internal, "a value to hash is not a {}", type_name(type));
  return *held;
}

[[noreturn]] void refuse_key_type(Type type) {
  fail(Code::invalid, "a key is no time, list, struct or map, so it cannot be {}", type_name(type));
}

}  // namespace

Type hash_encoding(Type type) {
  if (!can_be_key(type)) refuse_key_type(type);
  switch (type.kind) {
    case Kind::int32:
      return {Kind::int64};
    case Kind::float32:
      return {Kind::float64};
    case Kind::decimal:
      return decimal_type(max_decimal_precision, type.scale);
    default:
      return type;
  }
}

std::uint32_t hash_value(Type type, const Value& value) {
  if (std::holds_alternative<std::monostate>(value)) return 0;
  switch (type.kind) {
    case Kind::float32:
    case Kind::float64:
      return hash_real(held_as<double>(type, value));
    case Kind::decimal:
      return hash_decimal(held_as<Int128>(type, value));
    case Kind::string:
    case Kind::binary: {
      const auto& bytes = held_as<std::string>(type, value);
      return hash_bytes(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
    }
    default:
      return hash_integer(held_as<std::int64_t>(type, value));
  }
}

void hash_column(Type type, const arrow::Array& values, std::span<std::uint32_t> hashes) {
  const auto size = static_cast<std::size_t>(values.length());
  if (values.type_id() != to_arrow(type)->id() || hashes.size() < size) {
    fail(Code::internal, "cannot hash {} values of {} as {} of {}", size, values.type()->ToString(),
         hashes.size(), type_name(type));
  }
  if (size == 0) return;
  hashes = hashes.first(size);
  const arrow::ArrayData& data = *values.data();
  switch (type.kind) {
    case Kind::boolean:
      hash_booleans(data, hashes);
      break;
    case Kind::int32:
    case Kind::date:
      hash_all(data.GetValues<std::int32_t>(1), size, hashes.data());
      break;
    case Kind::int64:
    case Kind::time:  // No key, but a grouping may be split by it.
    case Kind::timestamp:
    case Kind::timestamptz:
      hash_all(data.GetValues<std::int64_t>(1), size, hashes.data());
      break;
    case Kind::float32:
      hash_all(data.GetValues<float>(1), size, hashes.data());
      break;
    case Kind::float64:
      hash_all(data.GetValues<double>(1), size, hashes.data());
      break;
    case Kind::decimal:
      hash_decimals(data, hashes);
      break;
    case Kind::string:
    case Kind::binary:
      hash_strings(data, hashes);
      break;
    default:
      refuse_key_type(type);
  }
  clear_nulls(values, hashes);
}

}  // namespace hh
