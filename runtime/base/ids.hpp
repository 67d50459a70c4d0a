#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace hh {

std::string id_to_hex(std::uint64_t high, std::uint64_t low);
std::pair<std::uint64_t, std::uint64_t> id_from_hex(std::string_view text);

// 128 random bits. The tag keeps one kind of id from standing in for another.
template <class Tag>
struct Id {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  static Id parse(std::string_view hex) {
    const auto [high, low] = id_from_hex(hex);
    return {high, low};
  }
  std::string hex() const { return id_to_hex(high, low); }
  explicit operator bool() const { return (high | low) != 0; }
  auto operator<=>(const Id&) const = default;
};

using ClusterId = Id<struct ClusterTag>;
using NodeId = Id<struct NodeTag>;
using TableId = Id<struct TableTag>;
using PartId = Id<struct PartTag>;
using TransactionId = Id<struct TransactionTag>;
using AttemptId = Id<struct AttemptTag>;

enum class ColumnId : std::int32_t {};  // The Parquet field id, from 1.
enum class Bucket : std::uint16_t {};
enum class Version : std::uint64_t {};  // A table's first commit makes version 1.

// The number inside a ColumnId, Bucket or Version.
template <class Enum>
constexpr auto raw(Enum value) {
  return static_cast<std::underlying_type_t<Enum>>(value);
}

}  // namespace hh
