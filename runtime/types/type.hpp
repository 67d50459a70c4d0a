#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

namespace hh {

// In the order of schema::Type::Kind.
enum class Kind : std::uint8_t {
  boolean,
  int32,
  int64,
  float32,
  float64,
  decimal,
  date,
  timestamp,
  timestamptz,
  string,
  binary,
};

constexpr int max_decimal_precision = 38;

struct Type {
  Kind kind = Kind::string;
  std::uint8_t precision = 0;  // Decimals only.
  std::uint8_t scale = 0;

  bool operator==(const Type&) const = default;
};

std::string type_name(Type type);  // As users write it: "int64", "decimal(15,2)".
Type parse_type(std::string_view name);
Type decimal_type(int precision, int scale);  // Refuses what Parquet and Spark cannot hold.

__extension__ using Int128 = __int128;

// One value of a known Type. monostate: NULL. int64: booleans (0, 1), integers, dates (days) and
// timestamps (microseconds). double: both floats. Int128: an unscaled decimal. string: the bytes.
using Value = std::variant<std::monostate, std::int64_t, double, Int128, std::string>;

}  // namespace hh
