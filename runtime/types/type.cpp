#include "runtime/types/type.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

constexpr std::array<std::string_view, 11> kind_names{
    "bool", "int32",     "int64",       "float32", "float64", "decimal",
    "date", "timestamp", "timestamptz", "string",  "binary"};

// Removes "<number><end>" from the front of `text`.
bool take_number(std::string_view& text, char end, int& number) {
  const auto [next, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(static_cast<std::size_t>(next - text.data()));
  if (error != std::errc{} || !text.starts_with(end)) return false;
  text.remove_prefix(1);
  return true;
}

}  // namespace

std::string type_name(Type type) {
  if (type.kind == Kind::decimal) return fmt::format("decimal({},{})", type.precision, type.scale);
  return std::string(kind_names.at(static_cast<std::size_t>(type.kind)));
}

Type decimal_type(int precision, int scale) {
  if (precision < 1 || precision > max_decimal_precision || scale < 0 || scale > precision) {
    fail(Code::invalid, "decimal({},{}) needs 1 to {} digits, and a scale from 0 to that many",
         precision, scale, max_decimal_precision);
  }
  return {Kind::decimal, static_cast<std::uint8_t>(precision), static_cast<std::uint8_t>(scale)};
}

Type parse_type(std::string_view name) {
  std::string folded = fold_case(name);
  std::erase(folded, ' ');
  const auto* found = std::ranges::find(kind_names, folded);
  if (found != kind_names.end() && folded != "decimal") {
    return {static_cast<Kind>(found - kind_names.begin())};
  }
  if (constexpr std::string_view opening = "decimal("; folded.starts_with(opening)) {
    std::string_view rest = std::string_view(folded).substr(opening.size());
    int precision = 0;
    int scale = 0;
    if (take_number(rest, ',', precision) && take_number(rest, ')', scale) && rest.empty()) {
      return decimal_type(precision, scale);
    }
  }
  fail(Code::invalid,
       "unknown type {}; the types are bool, int32, int64, float32, float64, decimal(p,s), date, "
       "timestamp, timestamptz, string and binary",
       in_quotes(name));
}

}  // namespace hh
