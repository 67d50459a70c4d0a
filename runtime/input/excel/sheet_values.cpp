#include "runtime/input/excel/sheet_values.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>

#include "runtime/base/text.hpp"
#include "runtime/input/values/dates.hpp"
#include "runtime/input/values/numbers.hpp"

namespace hh::xlsx {
namespace {

constexpr std::int64_t ms_per_day = 86'400'000;  // Excel keeps nothing finer.

std::string clock_text(std::int64_t ms) {
  const std::string text =
      fmt::format("{:02}:{:02}:{:02}", ms / 3'600'000, ms / 60'000 % 60, ms / 1000 % 60);
  return ms % 1000 == 0 ? text : fmt::format("{}.{:03}", text, ms % 1000);
}

// Nothing if the calendar has no such day.
std::optional<std::string> moment_text(double days, NumberFormat format, bool from_1904) {
  constexpr double beyond_any_date = 4e6;
  if (std::isnan(days) || std::abs(days) > beyond_any_date) return std::nullopt;
  const std::int64_t ms = std::llround(days * ms_per_day);
  if (format.elapsed) return (ms < 0 ? "-" : "") + clock_text(std::abs(ms));
  const std::int64_t within_day = (ms % ms_per_day + ms_per_day) % ms_per_day;
  std::int64_t day = (ms - within_day) / ms_per_day;
  if (day == 0 && !(format.date && from_1904)) return clock_text(ms);
  // Excel takes 1900 for a leap year, and counts its 29 February as day 60.
  if (!from_1904 && day == 60) return std::nullopt;
  if (!from_1904 && day > 0 && day < 60) ++day;
  day += from_1904 ? csv::days_since_epoch(1904, 1, 1) : csv::days_since_epoch(1899, 12, 30);
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(day))};
  const int year = static_cast<int>(date.year());
  if (year < 1 || year > 9999) return std::nullopt;
  const std::string text =
      fmt::format("{:04}-{:02}-{:02}", year, static_cast<unsigned>(date.month()),
                  static_cast<unsigned>(date.day()));
  return format.time || within_day != 0 ? text + ' ' + clock_text(within_day) : text;
}

}  // namespace

// ECMA-376, part 1, 18.8.30. Those from 27 to 36 and from 50 on are East Asian and Thai.
NumberFormat built_in_format(std::uint32_t id) {
  const auto in = [&](std::uint32_t first, std::uint32_t last) {
    return id >= first && id <= last;
  };
  return {.date = in(14, 17) || id == 22 || in(27, 31) || id == 36 || in(50, 58) || in(71, 74) ||
                  id == 77 || id == 81,
          .time = in(18, 22) || in(32, 35) || in(45, 47) || in(75, 80),
          .elapsed = id == 46 || id == 79};
}

NumberFormat custom_format(std::string_view code) {
  if (code.size() < UINT8_MAX && code.find_first_not_of('0') == code.npos) {
    return {.least_digits = static_cast<std::uint8_t>(code.size())};
  }
  NumberFormat format;
  bool month_or_minute = false;
  const std::string lower = fold_case(code);
  for (std::size_t i = 0; i < lower.size() && lower[i] != ';'; ++i) {
    const char c = lower[i];
    if (c == '"' || c == '[') {  // Plain text; or a colour, a locale or a unit of elapsed time.
      const std::size_t end = std::min(lower.find(c == '[' ? ']' : c, i + 1), lower.size());
      if (c == '[' && lower.find_first_not_of("hms", i + 1) == end) {
        format.time = format.elapsed = true;
      }
      i = end;
    } else if (c == '\\' || c == '_' || c == '*') {
      ++i;
    } else if (c == '#' || (c == '0' && !format.time)) {
      return {};
    }
    format.date |= c == 'y' || c == 'd';
    format.time |= c == 'h' || c == 's';
    month_or_minute |= c == 'm';
  }
  format.date |= month_or_minute && !format.time;
  return format;
}

std::optional<std::string> number_text(std::string_view stored, NumberFormat format,
                                       bool days_from_1904) {
  double value = 0;
  const auto [end, error] = std::from_chars(stored.begin(), stored.end(), value);
  if (error != std::errc{} || end != stored.end()) return std::nullopt;
  if (format.date || format.time) {
    if (auto text = moment_text(value, format, days_from_1904)) return text;
  }
  // Some programs write a long id with more digits than a float has.
  std::string text(stored);
  if (stored.find_first_not_of("-0123456789") != stored.npos) {
    text = fmt::format("{}", value);
    const auto whole = csv::parse_scaled(text, '.', 19, 0);
    if (!whole || *whole != static_cast<std::int64_t>(*whole)) return text;
    text = std::to_string(static_cast<std::int64_t>(*whole));
  }
  return value < 0 ? text : fmt::format("{:0>{}}", text, format.least_digits);
}

void append_unescaped(std::string& out, std::string_view text) {
  for (std::size_t at = 0; (at = text.find("_x")) != text.npos && at + 7 <= text.size();) {
    const char* const digits = text.data() + at + 2;
    std::uint16_t code = 0;
    const bool escape = std::from_chars(digits, digits + 4, code, 16).ptr == digits + 4 &&
                        digits[4] == '_' && utf8proc_codepoint_valid(code);
    out += text.substr(0, escape ? at : at + 2);
    text.remove_prefix(escape ? at + 7 : at + 2);
    if (!escape) continue;
    std::array<utf8proc_uint8_t, 4> bytes{};
    out.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
  }
  out += text;
}

}  // namespace hh::xlsx
