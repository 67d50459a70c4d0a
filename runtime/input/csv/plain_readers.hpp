// For ColumnBuilder's inner loops: plain_values.hpp's spellings, as each type stores them. A reader
// returns the value's shapes, or 0 to leave it to parse_value().
#pragma once

#include <fast_float/fast_float.h>

#include <array>
#include <limits>

#include "runtime/input/format.hpp"
#include "runtime/input/values/plain_values.hpp"

namespace hh::csv {

struct BooleanReader {
  Shapes operator()(std::string_view text, std::uint8_t& value) const {
    value = text == "true" || text == "True" || text == "TRUE" ? 1 : 0;
    return value == 1 || text == "false" || text == "False" || text == "FALSE" ? shape::boolean : 0;
  }
};

template <class Integer>
struct IntegerReader {
  Shapes operator()(std::string_view text, Integer& value) const {
    std::int64_t wide = 0;
    const Shapes shapes = read_plain_integer(text, wide);
    value = static_cast<Integer>(wide);
    return value == wide ? shapes : 0;
  }
};

template <class Float>
struct FloatReader {
  char mark;

  Shapes operator()(std::string_view text, Float& value) const {
    PlainNumber number;
    const Shapes shapes = read_plain_number(text, mark, number);
    if (shapes == 0) return 0;
    // One division of two exact numbers rounds correctly. A float holds powers up to 10^10.
    if (number.digits >> std::numeric_limits<Float>::digits == 0 && number.decimals <= 10) {
      const Float size =
          static_cast<Float>(static_cast<std::int64_t>(number.digits)) /
          static_cast<Float>(static_cast<std::int64_t>(powers_of_ten[number.decimals]));
      value = number.negative ? -size : size;
    } else if (number.decimals == 0 && std::is_same_v<Float, float>) {
      return 0;  // It may be a whole number that a float32 would round.
    } else {
      fast_float::from_chars_advanced(text.data(), text.data() + text.size(), value,
                                      fast_float::parse_options(fast_float::fixed, mark));
    }
    return shapes;
  }
};

struct DecimalReader {
  explicit DecimalReader(const Reading& reading)
      : mark(reading.decimal_mark), scale(reading.type.scale) {
    for (int i = 0; i < reading.type.precision; ++i) limit *= 10;
  }

  Shapes operator()(std::string_view text, Int128& value) const {
    PlainNumber number;
    const Shapes shapes = read_plain_number(text, mark, number);
    if (shapes == 0 || scale - number.decimals >= most_plain_digits) return 0;
    const Int128 size = Int128{number.digits} * powers_of_ten[scale - number.decimals];
    value = number.negative ? -size : size;
    return size < limit ? shapes : 0;
  }

  char mark;
  std::size_t scale;
  Int128 limit = 1;
};

struct DateReader {
  Shapes operator()(std::string_view text, std::int32_t& days) const {
    return read_plain_date(text, days);
  }
};

struct TimestampReader {
  bool takes_zones;

  Shapes operator()(std::string_view text, std::int64_t& micros) const {
    const Shapes shapes = read_plain_timestamp(text, micros);
    return takes_zones || !has(shapes, shape::zone) ? shapes : 0;
  }
};

constexpr std::uint32_t null_word_slot(std::uint32_t word) {
  return ((word >> 24) + (word >> 16)) % 128;
}

// Each is in the high bytes of a word, and has a slot of its own.
inline constexpr auto common_null_words = [] {
  std::array<std::uint32_t, 128> table{1};  // Or the word 0 would match a gap.
  for (const std::string_view text : {"NA", "N/A", "\\N", "NULL", "null", "None"}) {
    std::uint32_t word = 0;
    for (const char c : text) word = word >> 8 | static_cast<std::uint32_t>(c) << 24;
    table[null_word_slot(word)] = word;
  }
  return table;
}();

// With no branch: short texts are common, and their sizes random.
[[gnu::always_inline]] inline bool is_common_null_word(std::string_view text) {
  const auto word =
      static_cast<std::uint32_t>(load_word(text.data()) << ((32 - 8 * text.size()) % 64));
  return common_null_words[null_word_slot(word)] == word && text.size() <= 4;
}

}  // namespace hh::csv
