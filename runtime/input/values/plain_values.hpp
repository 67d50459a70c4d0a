// The commonest spellings, read eight bytes at a time. Each reader either declines, or gives the
// value and shapes that values.hpp would. They may read 32 bytes from the start of `text`.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string_view>

#include "runtime/base/little_endian.hpp"
#include "runtime/input/values/dates.hpp"
#include "runtime/input/values/numbers.hpp"
#include "runtime/input/values/shapes.hpp"

namespace hh::csv {

constexpr std::size_t most_plain_digits = 19;
inline constexpr auto powers_of_ten = [] {
  std::array<std::uint64_t, most_plain_digits + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

inline constexpr auto least_with_digits = [] {
  std::array<std::uint64_t, most_plain_digits + 1> least{};
  for (std::size_t i = 2; i < least.size(); ++i) least[i] = powers_of_ten[i - 1];
  return least;
}();

constexpr std::uint64_t each_byte(std::uint8_t byte) {
  return std::uint64_t{0x0101010101010101} * byte;
}

inline std::uint64_t load_word(const char* at) { return load_as<std::uint64_t>(at); }

// The top bit of each byte that is over 9, exact up to the first such byte.
constexpr std::uint64_t over_nine(std::uint64_t word) {
  return ((word + each_byte(0x76)) | word) & each_byte(0x80);
}

// Eight digits' values, the most significant in the lowest byte.
constexpr std::uint64_t join_digits(std::uint64_t word) {
  word = (word * (10 * 0x100 + 1) >> 8) & 0x00ff00ff00ff00ff;
  word = (word * (100 * 0x10000 + 1) >> 16) & 0x0000ffff0000ffff;
  return word * (10000 * 0x100000000 + 1) >> 32;
}

// `count` is 1 to 19.
[[gnu::always_inline]] inline bool read_digits(const char* at, std::size_t count,
                                               std::uint64_t& value) {
  const std::size_t first = (count - 1) % 8 + 1;
  std::uint64_t word = (load_word(at) ^ each_byte('0')) << (64 - 8 * first);
  std::uint64_t bad = over_nine(word);
  value = join_digits(word);
  for (std::size_t i = first; i < count; i += 8) {
    word = load_word(at + i) ^ each_byte('0');
    bad |= over_nine(word);
    value = value * 100'000'000 + join_digits(word);
  }
  return bad == 0;
}

// 1 to 8 digits, with no sign and no leading zero.
[[gnu::always_inline]] inline bool read_short_integer(std::string_view text, std::uint64_t& value) {
  if (text.size() - 1 >= 8) return false;
  const std::uint64_t word = (load_word(text.data()) ^ each_byte('0')) << (64 - 8 * text.size());
  value = join_digits(word);
  return over_nine(word) == 0 && value >= least_with_digits[text.size()];
}

// Up to 19 digits with an optional minus, below 2^63 and with no leading zero.
[[gnu::always_inline]] inline Shapes read_plain_integer(std::string_view text,
                                                        std::int64_t& value) {
  if (std::uint64_t size = 0; read_short_integer(text, size)) [[likely]] {
    value = static_cast<std::int64_t>(size);
    return shape::number;
  }
  const bool negative = *text.data() == '-';
  const char* digits = text.data() + (negative ? 1 : 0);
  const std::size_t count = text.size() - (negative ? 1 : 0);
  std::uint64_t size = 0;
  if (count - 1 >= most_plain_digits || !read_digits(digits, count, size)) return 0;
  if (size < least_with_digits[count] || size >> 63 != 0) return 0;
  value = negative ? -static_cast<std::int64_t>(size) : static_cast<std::int64_t>(size);
  return shape::number | (size > largest_exact_float ? shape::beyond_float : 0);
}

struct PlainNumber {
  std::uint64_t digits = 0;
  std::size_t decimals = 0;
  bool negative = false;
};

// A quick proof that the number lacks shape::rounded: some float64 is within half a unit of its
// last digit. The margin covers the division's error for up to 17 digits.
[[gnu::always_inline]] inline bool is_surely_a_float(const PlainNumber& number) {
  if (number.digits < powers_of_ten[sure_float_digits]) [[likely]] {
    return true;
  }
  static_assert(std::numeric_limits<long double>::digits >= 64);
  const auto scale = static_cast<long double>(powers_of_ten[number.decimals]);
  const long double exact = static_cast<long double>(number.digits) / scale;
  const long double error = (static_cast<double>(exact) - exact) * scale;
  return number.digits < powers_of_ten[17] && std::abs(error) < 0.49L;
}

// Like -1234.5 or 1234, with up to 15 digits before the mark and 19 in all.
[[gnu::always_inline]] inline Shapes read_plain_number(std::string_view text, char mark,
                                                       PlainNumber& number) {
  number.negative = *text.data() == '-';
  const char* at = text.data() + (number.negative ? 1 : 0);
  const std::size_t size = text.size() - (number.negative ? 1 : 0);
  if (size - 1 > most_plain_digits) return 0;
  std::size_t whole = std::countr_zero(over_nine(load_word(at) ^ each_byte('0'))) / 8;
  if (whole == 8) whole += std::countr_zero(over_nine(load_word(at + 8) ^ each_byte('0'))) / 8;
  whole = std::min(whole, size);
  if (whole - 1 >= 15) return 0;
  if (whole < size && (at[whole] != mark || whole + 1 == size)) return 0;
  number.decimals = size - std::min(whole + 1, size);
  if (const std::size_t count = whole + number.decimals; count <= 8) [[likely]] {
    // Closes the gap that the mark leaves, so that one word holds all the digits.
    const std::uint64_t before = ~std::uint64_t{0} >> (64 - 8 * whole);
    const std::uint64_t joined = (load_word(at) & before) | (load_word(at + 1) & ~before);
    const std::uint64_t word = (joined ^ each_byte('0')) << (64 - 8 * count);
    if (over_nine(word) != 0) return 0;
    number.digits = join_digits(word);
  } else {
    std::uint64_t fraction = 0;
    if (whole < size && !read_digits(at + whole + 1, number.decimals, fraction)) return 0;
    read_digits(at, whole, number.digits);
    number.digits = number.digits * powers_of_ten[number.decimals] + fraction;
    if (!is_surely_a_float(number)) return 0;
  }
  if (number.digits < least_with_digits[whole] * powers_of_ten[number.decimals]) return 0;
  if (whole == size) return shape::number;
  if (number.decimals == 3 && whole <= 3 && *at != '0') {
    return mark == '.' ? shape::point_or_group : shape::comma_or_group;
  }
  return shape::fraction | (mark == '.' ? shape::point_number : shape::comma_number);
}

constexpr unsigned first_listed_year = 1900;
inline constexpr auto month_starts = [] {
  std::array<std::int32_t, 200 * 12 + 1> starts{};
  for (unsigned i = 0; i < starts.size(); ++i)
    starts[i] = days_since_epoch(first_listed_year + i / 12, i % 12 + 1, 1);
  return starts;
}();

// The ten bytes of 2024-01-31.
[[gnu::always_inline]] inline bool read_iso_date(const char* at, std::int32_t& days) {
  const std::uint64_t head = load_word(at) ^ load_word("0000-00-");
  const std::uint64_t tail = (load_word(at + 2) ^ each_byte('0')) >> 48;
  if (((head & 0xff0000ff00000000) | over_nine(head) | over_nine(tail)) != 0) return false;
  const std::uint64_t pairs = head * 10 + (head >> 8);
  const auto year = static_cast<unsigned>((pairs & 0xff) * 100 + (pairs >> 16 & 0xff));
  const auto month = static_cast<unsigned>(pairs >> 40 & 0xff);
  const auto day = static_cast<unsigned>((tail & 0xff) * 10 + (tail >> 8));
  if (const unsigned index = (year - first_listed_year) * 12 + month - 1;
      month - 1 < 12 && index < month_starts.size() - 1) [[likely]] {
    days = month_starts[index] + static_cast<std::int32_t>(day) - 1;
    return day != 0 && days < month_starts[index + 1];
  }
  days = days_since_epoch(year, month, day);
  return is_date(year, month, day);
}

[[gnu::always_inline]] inline Shapes read_plain_date(std::string_view text, std::int32_t& days) {
  return text.size() == 10 && read_iso_date(text.data(), days) ? shape::date | shape::no_zone : 0;
}

// 2024-01-31 08:26:00, with a T or a space, up to six decimals and an optional Z.
inline Shapes read_plain_timestamp(std::string_view text, std::int64_t& micros) {
  constexpr std::size_t whole_size = 19;
  if (text.size() < whole_size || (text[10] != ' ' && text[10] != 'T')) return 0;
  std::int32_t days = 0;
  const std::uint64_t clock = load_word(text.data() + 11) ^ load_word("00:00:00");
  if (!read_iso_date(text.data(), days) || ((clock & 0xff0000ff0000) | over_nine(clock)) != 0) {
    return 0;
  }
  const std::uint64_t pairs = clock * 10 + (clock >> 8);
  const std::uint64_t hour = pairs & 0xff;
  const std::uint64_t minute = pairs >> 24 & 0xff;
  const std::uint64_t second = pairs >> 48 & 0xff;
  if (hour > 23 || minute > 59 || second > 59) return 0;

  const bool zone = text.back() == 'Z';
  std::uint64_t fraction = 0;
  if (const std::size_t rest = text.size() - whole_size - (zone ? 1 : 0); rest != 0) {
    if (text[whole_size] != '.' || rest < 2 || rest > 7 ||
        !read_digits(text.data() + whole_size + 1, rest - 1, fraction)) {
      return 0;
    }
    fraction *= powers_of_ten[7 - rest];
  }
  const std::uint64_t seconds = (hour * 60 + minute) * 60 + second;
  micros =
      days * micros_per_day + static_cast<std::int64_t>(seconds * micros_per_second + fraction);
  return shape::date | shape::time | (zone ? shape::zone : shape::no_zone);
}

}  // namespace hh::csv
