// A few thousand rows of an Arrow array: few enough that all their masks stay in cache.
#pragma once

#include <arrow/array/data.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string_view>

#include "runtime/base/little_endian.hpp"
#include "runtime/query/ordinal.hpp"

namespace hh {

constexpr std::size_t window_rows = 2048;

using RowMask = std::span<std::uint8_t>;  // 1 for each row that is still a candidate, else 0.
using MaskSpace = std::array<std::uint8_t, window_rows>;

class ColumnWindow {
 public:
  ColumnWindow(const arrow::ArrayData& data, std::size_t first_row)
      : data_(data), first_(data.offset + static_cast<std::int64_t>(first_row)) {}

  bool may_have_nulls() const { return data_.MayHaveNulls(); }
  void unpack_validity(RowMask out) const { unpack(0, out); }
  void unpack_booleans(RowMask out) const { unpack(1, out); }

  template <class Stored>
  const Stored* values() const {
    return data_.GetValues<Stored>(1, first_);
  }

  // Reads by copy, as Arrow promises only 8-byte alignment.
  auto decimals() const {
    return [bytes = data_.GetValues<char>(1, first_ * 16)](std::size_t row) {
      return load_as<Int128>(bytes + row * 16);
    };
  }

  auto strings() const {
    return [ends = values<std::int32_t>(), bytes = data_.GetValues<char>(2, 0)](std::size_t row) {
      return std::string_view(bytes + ends[row], bytes + ends[row + 1]);
    };
  }

  template <class Stored>
  auto ordinals() const {
    return [stored = values<Stored>()](std::size_t row) { return ordinal_of(stored[row]); };
  }

  // Calls `use` with a function from a row to its ordinal.
  template <class Use>
  void with_ordinals(Type type, const Use& use) const {
    switch (type.kind) {
      case Kind::boolean:
        return use([this](std::size_t row) { return bit(1, row); });
      case Kind::int32:
      case Kind::date:
        return use(ordinals<std::int32_t>());
      case Kind::float32:
        return use(ordinals<float>());
      case Kind::float64:
        return use(ordinals<double>());
      case Kind::decimal:
        return use(decimals());
      default:
        return use(ordinals<std::int64_t>());
    }
  }

 private:
  std::uint8_t bit(int buffer, std::size_t row) const {
    const std::size_t at = static_cast<std::size_t>(first_) + row;
    return data_.GetValues<std::uint8_t>(buffer, 0)[at / 8] >> (at % 8) & 1;
  }

  void unpack(int buffer, RowMask out) const {
    const auto first = static_cast<std::size_t>(first_);
    const auto* bits = data_.GetValues<std::uint8_t>(buffer, 0);
    std::size_t row = 0;
    for (; row < out.size() && (first + row) % 8 != 0; ++row) out[row] = bit(buffer, row);
    for (; row + 8 <= out.size(); row += 8) {
      // Keeps bit i in byte i of eight copies, then carries it to that byte's top.
      const std::uint64_t kept =
          bits[(first + row) / 8] * 0x0101010101010101U & 0x8040201008040201U;
      const std::uint64_t bytes = (kept + 0x7f7f7f7f7f7f7f7fU) >> 7 & 0x0101010101010101U;
      std::memcpy(&out[row], &bytes, 8);
    }
    for (; row < out.size(); ++row) out[row] = bit(buffer, row);
  }

  const arrow::ArrayData& data_;
  std::int64_t first_;
};

// Strikes out the candidates for which `accepts(row)` is false, and asks about no other row.
template <class Accepts>
void keep_rows(RowMask mask, const Accepts& accepts) {
  for (std::size_t row = 0; row < mask.size(); ++row) {
    if (mask[row] != 0) mask[row] = accepts(row) ? 1 : 0;
  }
}

// Strikes out the rows whose value fails a test. NULLs are the caller's business.
using ValueSieve = std::function<void(const ColumnWindow&, RowMask)>;

}  // namespace hh
