// The types that a column can have, and single values of them.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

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
  time,  // Microseconds since midnight, below a whole day.
  list,
  structure,
  map,
};

constexpr int max_decimal_precision = 38;
constexpr int max_nesting = 100;  // A map is a list of structs, and counts as two levels.
// A leaf is a type that is not nested, and one column in Parquet. Limits a type, and a table.
constexpr std::size_t max_leaves = 4096;

struct NestedField;

// Immutable, and cheap to copy. Make a nested one with list_type, struct_type or map_type.
struct Type {
  struct Nested;

  Kind kind = Kind::string;
  std::uint8_t precision = 0;  // Decimals only.
  std::uint8_t scale = 0;
  std::shared_ptr<const Nested> nested;

  // A list has "element", and a map "key" and "value". Only a map's key is never NULL.
  std::span<const NestedField> fields() const;
  std::size_t leaves() const;

  bool operator==(const Type& other) const;
};

struct NestedField {
  std::string name;
  Type type;

  bool operator==(const NestedField&) const = default;
};

inline bool is_integer(const Type& type) {
  return type.kind == Kind::int32 || type.kind == Kind::int64;
}
inline bool is_real(const Type& type) {
  return type.kind == Kind::float32 || type.kind == Kind::float64;
}
inline bool is_number(const Type& type) {
  return type.kind >= Kind::int32 && type.kind <= Kind::decimal;
}
inline bool is_moment(const Type& type) {
  return type.kind >= Kind::date && type.kind <= Kind::timestamptz;
}
inline bool holds_bytes(const Type& type) {
  return type.kind == Kind::string || type.kind == Kind::binary;
}
inline bool is_nested(const Type& type) { return type.kind >= Kind::list; }
inline bool can_be_key(const Type& type) { return type.kind <= Kind::binary; }

// As users write it: int64, decimal(15,2), list<int64>, map<string,int64>,
// struct<a:date,"b c":time>.
std::string type_name(Type type);
Type parse_type(std::string_view name);

// These throw `invalid` for what Parquet, DuckDB and Spark cannot hold, and beyond the limits.
Type decimal_type(int precision, int scale);
Type list_type(Type element);
Type map_type(Type key, Type value);
// At least one field. Like columns' names, theirs are not empty and differ in more than ASCII case.
Type struct_type(std::vector<NestedField> fields);
// For code that descends into a type it has yet to make. Throws `invalid` beyond max_nesting.
void check_nesting(int levels);

__extension__ using Int128 = __int128;

// One value of a known Type that is not nested. monostate: NULL. int64: booleans (0, 1), integers,
// dates (days), times and timestamps (microseconds). double: both floats. Int128: an unscaled
// decimal. string: the bytes.
using Value = std::variant<std::monostate, std::int64_t, double, Int128, std::string>;

}  // namespace hh
