#include "runtime/input/values/numbers.hpp"

#include <fast_float/fast_float.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>

#include "runtime/input/values/cursor.hpp"

namespace hh::csv {
namespace {

constexpr std::size_t longest_number = 1100;  // The smallest double, written out in full.

struct Numeral {
  std::string digits;     // Of the whole part, then of the fraction.
  std::size_t whole = 0;  // How many of them are the whole part.
  int exponent = 0;
  bool negative = false;
  bool plus = false;
  bool has_mark = false;
  bool has_exponent = false;
};

bool take_minus(Cursor& in) { return in.take("-") || in.take("\u2212"); }

// Takes the ",234,567" of 1,234,567.
bool take_groups(Cursor& in, char mark, std::string& digits) {
  if (digits.empty() || digits.size() > 3 || digits.front() == '0') return true;
  for (const std::string_view separator :
       {mark == '.' ? "," : ".", "\u00a0", "\u202f", "'", "\u2019", " "}) {
    if (!in.rest.starts_with(separator)) continue;
    while (in.take(separator)) {
      const std::string_view group = in.take_digits();
      if (group.size() != 3) return false;
      digits += group;
    }
    return separator != " " || in.rest.starts_with(mark);  // 555 123 may be a phone number.
  }
  return true;
}

std::optional<Numeral> read_numeral(std::string_view text, char mark) {
  if (text.size() > longest_number) return std::nullopt;
  Cursor in{text};
  Numeral numeral;
  numeral.negative = take_minus(in);
  numeral.plus = !numeral.negative && in.take("+");
  numeral.digits = in.take_digits();
  if (!in.rest.empty() && !take_groups(in, mark, numeral.digits)) return std::nullopt;
  numeral.whole = numeral.digits.size();
  numeral.has_mark = in.take({&mark, 1});
  if (numeral.has_mark) numeral.digits += in.take_digits();
  if (numeral.digits.empty()) return std::nullopt;
  // Banks and SAP write 49,75-. With no decimals it may be a code, or the price 49,-.
  if (numeral.digits.size() > numeral.whole && in.rest == "-" && !numeral.negative &&
      !numeral.plus) {
    numeral.negative = true;
    return numeral;
  }
  numeral.has_exponent = in.take("e") || in.take("E");
  if (numeral.has_exponent) {
    const bool negative = take_minus(in);
    if (!negative) in.take("+");
    if (!in.take_number(1, 4, numeral.exponent)) return std::nullopt;
    if (negative) numeral.exponent = -numeral.exponent;
  }
  if (!in.rest.empty()) return std::nullopt;
  return numeral;
}

// nan, inf and infinity.
std::optional<double> read_special(std::string_view text) {
  Cursor in{text};
  const bool negative = take_minus(in);
  if (!negative) in.take("+");
  double value = std::numeric_limits<double>::quiet_NaN();
  if (in.take_word("infinity") || in.take_word("inf")) {
    value = (negative ? -1 : 1) * std::numeric_limits<double>::infinity();
  } else if (!in.take_word("nan")) {
    return std::nullopt;
  }
  return in.rest.empty() ? std::optional(value) : std::nullopt;
}

template <class Float>
std::optional<Float> to_float(const Numeral& numeral) {
  const int decimals = static_cast<int>(numeral.digits.size() - numeral.whole);
  const std::string text = numeral.digits + 'e' + std::to_string(numeral.exponent - decimals);
  Float value = 0;
  const auto result = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  const bool vanished = value == 0 && numeral.digits.find_first_not_of('0') != std::string::npos;
  if (result.ec != std::errc{} || std::isinf(value) || vanished) return std::nullopt;
  return numeral.negative ? -value : value;
}

template <class Float>
std::optional<Float> parse_float(std::string_view text, char mark) {
  if (const auto numeral = read_numeral(text, mark)) return to_float<Float>(*numeral);
  if (const auto special = read_special(text)) return static_cast<Float>(*special);
  return std::nullopt;
}

// Whether the nearest float64 can be written with these digits again. That holds for floats that a
// program wrote in their shortest form, or at a fixed length, like 0.10000000000000001.
bool float_keeps_digits(const Numeral& numeral) {
  const auto significant = [](std::string digits) {
    digits = digits.substr(0, digits.find('e'));
    std::erase_if(digits, [](char c) { return !is_digit(c); });
    digits.erase(digits.find_last_not_of('0') + 1);
    return digits.erase(0, digits.find_first_not_of('0'));
  };
  if (numeral.digits.size() <= sure_float_digits) return true;
  const std::string digits = significant(numeral.digits);
  if (digits.size() <= sure_float_digits) return true;
  const double value = to_float<double>(numeral).value_or(0);
  return digits == significant(fmt::format("{}", value)) ||
         digits == significant(fmt::format("{:.{}e}", value, digits.size() - 1));
}

Shapes numeral_traits(const Numeral& numeral) {
  Shapes shapes = numeral.has_mark || numeral.has_exponent ? shape::fraction : 0;
  if (shapes != 0 && !float_keeps_digits(numeral)) shapes |= shape::rounded;
  if ((numeral.whole > 1 && numeral.digits.front() == '0') || (numeral.plus && shapes == 0)) {
    shapes |= shape::code;
  }
  if (numeral.has_exponent || numeral.whole == 0) return shapes;
  std::uint64_t whole = 0;
  const char* digits = numeral.digits.data();
  const bool fits = std::from_chars(digits, digits + numeral.whole, whole).ec == std::errc{};
  const std::uint64_t largest = (std::uint64_t{1} << 63) - (numeral.negative ? 0 : 1);
  if (!fits || whole > largest) shapes |= shape::beyond_integer;
  if (!fits || whole > largest_exact_float) shapes |= shape::beyond_float;
  return shapes;
}

}  // namespace

Shapes number_shapes(std::string_view text) {
  const auto with_point = read_numeral(text, '.');
  const auto with_comma = read_numeral(text, ',');
  if (!with_point && !with_comma) return read_special(text) ? shape::number | shape::fraction : 0;
  const Numeral& numeral = with_point ? *with_point : *with_comma;
  if (numeral.digits.size() + std::abs(numeral.exponent) > 300 && !to_float<double>(numeral)) {
    return 0;
  }
  const Shapes traits = numeral_traits(numeral);
  if (!with_comma) return traits | shape::point_number;
  if (!with_point) return traits | (numeral.has_mark ? shape::comma_number : shape::dotted);
  if (with_point->has_mark == with_comma->has_mark) return traits | shape::number;
  const Shapes either = with_point->has_mark ? shape::point_or_group : shape::comma_or_group;
  return either | (numeral.has_exponent || numeral.plus ? shape::fraction : 0);
}

std::optional<Int128> parse_scaled(std::string_view text, char mark, int digits, int scale) {
  const auto numeral = read_numeral(text, mark);
  if (!numeral) return std::nullopt;
  std::string_view significant = numeral->digits;
  int zeros = scale + numeral->exponent - static_cast<int>(significant.size() - numeral->whole);
  for (; significant.ends_with('0'); ++zeros) significant.remove_suffix(1);
  while (significant.starts_with('0')) significant.remove_prefix(1);
  if (significant.empty()) return 0;
  if (zeros < 0 || static_cast<int>(significant.size()) + zeros > digits) return std::nullopt;
  Int128 value = 0;
  for (const char digit : significant) value = value * 10 + (digit - '0');
  for (; zeros > 0; --zeros) value *= 10;
  return numeral->negative ? -value : value;
}

std::optional<double> parse_float64(std::string_view text, char mark) {
  return parse_float<double>(text, mark);
}

std::optional<float> parse_float32(std::string_view text, char mark) {
  return parse_float<float>(text, mark);
}

}  // namespace hh::csv
