// Dates and timestamps in every spelling. Neither the locale nor TZ has any say.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/input/values/shapes.hpp"

namespace hh::csv {

constexpr std::int64_t micros_per_second = 1'000'000;
constexpr std::int64_t micros_per_day = 86'400 * micros_per_second;

constexpr bool is_date(unsigned year, unsigned month, unsigned day) {
  if (year - 1 >= 9999 || month - 1 >= 12) return false;
  constexpr std::uint32_t days_over_28 = 0b11'10'11'10'11'11'10'11'10'11'00'11'00;
  if (day - 1 < 28 + (days_over_28 >> 2 * month & 3)) [[likely]] {
    return true;
  }
  return month == 2 && day == 29 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

// With no branch. Years are counted from March, so that a leap day is a year's last.
constexpr std::int32_t days_since_epoch(unsigned year, unsigned month, unsigned day) {
  const unsigned early = month <= 2 ? 1 : 0;
  const unsigned years = year - early;
  const unsigned day_of_year = (153 * (month + 12 * early - 3) + 2) / 5 + day - 1;
  const unsigned days = years * 365 + years / 4 - years / 100 + years / 400 + day_of_year;
  return static_cast<std::int32_t>(days) - 719'468;
}

struct Moment {
  std::int64_t micros = 0;  // Since 1970; in UTC if the text has a zone.
  Shapes shapes = 0;
};

// Tries `pattern`, if any, and then the usual forms. `month_first` says how to read 01/02/2024;
// a date that fits only the other order is read that way, and its shapes say so.
std::optional<Moment> parse_moment(std::string_view text, std::string_view pattern,
                                   bool month_first);

// ISO 8601 with a year outside 1 to 9999, as `hh scan` writes it: +10000-01-01, 0000-12-31.
std::optional<Moment> parse_far_moment(std::string_view text);

// The text with at most six digits in the fraction of its seconds.
std::string cut_to_microseconds(std::string_view text);

std::optional<std::int64_t> parse_time_of_day(std::string_view text);  // In microseconds.

// Nothing if the pattern does not say how to read 01/02/2024.
std::optional<bool> puts_month_first(std::string_view pattern);

// A --date-format, as %d/%m/%Y or DD/MM/YYYY, in the first notation. Throws `invalid`.
std::string date_pattern(std::string_view format);

}  // namespace hh::csv
