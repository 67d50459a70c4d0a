#include "runtime/input/values/dates.hpp"

#include <array>
#include <utility>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/input/values/cursor.hpp"

namespace hh::csv {
namespace {

struct Civil {
  int year = 0;
  int month = 0;
  int day = 1;
  int hour = 0;
  int minute = 0;
  int second = 0;
  int micros = 0;
  int offset_minutes = 0;
  Shapes shapes = 0;
};

bool take_month_name(Cursor& in, int& month) {
  constexpr std::array<std::string_view, 12> names{"january",   "february", "march",    "april",
                                                   "may",       "june",     "july",     "august",
                                                   "september", "october",  "november", "december"};
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!in.take_word(names[i].substr(0, 3))) continue;
    if (!in.take_word(names[i].substr(3)) && names[i] == "september") in.take_word("t");
    month = static_cast<int>(i) + 1;
    return true;
  }
  return false;
}

// Digits past the sixth must be zeros: nothing is rounded away.
bool take_fraction(Cursor& in, Civil& civil) {
  const std::string_view digits = in.take_digits();
  for (std::size_t i = 0; i < 6; ++i) {
    civil.micros = civil.micros * 10 + (i < digits.size() ? digits[i] - '0' : 0);
  }
  return !digits.empty() && digits.find_first_not_of('0', 6) == std::string_view::npos;
}

bool take_half_of_day(Cursor& in, Civil& civil) {
  if (civil.hour < 1 || civil.hour > 12) return false;
  const bool afternoon = in.take_word("pm");
  if (!afternoon && !in.take_word("am")) return false;
  civil.hour = civil.hour % 12 + (afternoon ? 12 : 0);
  return true;
}

bool take_zone(Cursor& in, Civil& civil) {
  civil.shapes |= shape::zone;
  if (in.take_word("z")) return true;
  const bool named = in.take_word("utc") || in.take_word("gmt");
  const bool west = in.take("-");
  if (!west && !in.take("+")) return named;
  int hours = 0;
  int minutes = 0;
  if (!in.take_number(2, 2, hours)) return false;
  const bool colon = in.take(":");
  if (!in.take_number(2, 2, minutes) && colon) return false;
  civil.offset_minutes = (west ? -1 : 1) * (hours * 60 + minutes);
  return hours <= 18 && minutes < 60;
}

// Whatever may follow a date.
bool take_time(Cursor& in, Civil& civil) {
  if (in.rest.empty()) return true;
  civil.shapes |= shape::time;
  if (!in.take_word("t") && !in.take(" ") && !in.take(", ")) return false;
  if (!in.take_number(1, 2, civil.hour) || !in.take(":") || !in.take_number(2, 2, civil.minute)) {
    return false;
  }
  if (in.take(":")) {
    if (!in.take_number(2, 2, civil.second)) return false;
    if ((in.take(".") || in.take(",")) && !take_fraction(in, civil)) return false;
  }
  if (!in.take(" ")) in.take("\u202f");
  if (take_half_of_day(in, civil)) in.take(" ");
  return in.rest.empty() || (take_zone(in, civil) && in.rest.empty());
}

bool take_directive(Cursor& in, char directive, std::size_t least_digits, Civil& civil) {
  switch (directive) {
    case 'Y':
      return in.take_number(4, 4, civil.year);
    case 'y':
      if (!in.take_number(2, 2, civil.year)) return false;
      civil.year += civil.year < 69 ? 2000 : 1900;  // As POSIX has it.
      return true;
    case 'm':
      return in.take_number(least_digits, 2, civil.month);
    case 'b':
    case 'B':
      return take_month_name(in, civil.month);
    case 'd':
      return in.take_number(least_digits, 2, civil.day);
    case 'H':
    case 'I':
      civil.shapes |= shape::time;
      return in.take_number(least_digits, 2, civil.hour);
    case 'M':
      return in.take_number(2, 2, civil.minute);
    case 'S':
      return in.take_number(2, 2, civil.second);
    case 'f':
      return civil.micros == 0 && take_fraction(in, civil);
    case 'p':
      return take_half_of_day(in, civil);
    case 'z':
      return take_zone(in, civil);
    default:
      return directive == '%' && in.take("%");
  }
}

std::optional<Civil> read_by_pattern(std::string_view text, std::string_view pattern) {
  Cursor in{text};
  Civil civil{.shapes = shape::date};
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '%' || i + 1 == pattern.size()) {
      if (!in.take(pattern.substr(i, 1))) return std::nullopt;
      continue;
    }
    // Numbers that touch, as in %Y%m%d, need their full width.
    const bool touches =
        (i >= 2 && pattern[i - 2] == '%') || pattern.substr(i + 2).starts_with('%');
    if (!take_directive(in, pattern[++i], touches ? 2 : 1, civil)) return std::nullopt;
  }
  const bool ended = has(civil.shapes, shape::time) ? in.rest.empty() : take_time(in, civil);
  return ended ? std::optional(civil) : std::nullopt;
}

// The rest of 31/01/2024, with the first number in `civil.day`.
bool take_numeric_date(Cursor& in, std::string_view separator, bool month_first, Civil& civil) {
  if (!in.take_number(1, 2, civil.month) || !in.take(separator)) return false;
  if (civil.day == civil.month) return true;
  if (civil.month > 12) {
    civil.shapes = shape::month_first;
  } else if (civil.day > 12 || separator == ".") {  // No country puts the month first with dots.
    civil.shapes = shape::day_first;
  } else {
    civil.shapes = shape::any_order;
  }
  if (civil.shapes == shape::month_first || (civil.shapes == shape::any_order && month_first)) {
    std::swap(civil.day, civil.month);
  }
  return true;
}

bool take_date(Cursor& in, bool month_first, Civil& civil) {
  const bool year_first = in.take_number(4, 4, civil.year);
  if (!year_first && !in.take_number(1, 2, civil.day)) {  // Jan 31, 2024
    return take_month_name(in, civil.month) && in.take(" ") && in.take_number(1, 2, civil.day) &&
           (in.take(", ") || in.take(" ")) && in.take_number(4, 4, civil.year);
  }
  const std::string_view separator = in.rest.substr(0, 1);
  if (separator.find_first_of("-/. ") != 0) return false;
  in.take(separator);
  if (year_first) {
    const std::size_t least_digits = separator == "." ? 2 : 1;  // 2024.1.2 is a version.
    return separator != " " && in.take_number(least_digits, 2, civil.month) && in.take(separator) &&
           in.take_number(least_digits, 2, civil.day);
  }
  const bool read = take_month_name(in, civil.month)
                        ? in.take(separator)
                        : separator != " " && take_numeric_date(in, separator, month_first, civil);
  return read && in.take_number(4, 4, civil.year);
}

std::optional<Moment> to_moment(const Civil& civil) {
  if (!is_date(civil.year, civil.month, civil.day) || civil.hour > 23 || civil.minute > 59 ||
      civil.second > 59) {
    return std::nullopt;
  }
  const std::int64_t seconds =
      (civil.hour * 60 + civil.minute - civil.offset_minutes) * 60 + civil.second;
  return Moment{days_since_epoch(civil.year, civil.month, civil.day) * micros_per_day +
                    seconds * micros_per_second + civil.micros,
                civil.shapes | (has(civil.shapes, shape::zone) ? 0 : shape::no_zone)};
}

// DD/MM/YYYY HH:mm:ss as %d/%m/%Y %H:%M:%S.
std::string from_letters(std::string_view format) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 13> words{{{"yyyy", "%Y"},
                                                                                 {"yy", "%y"},
                                                                                 {"mmmm", "%B"},
                                                                                 {"mmm", "%b"},
                                                                                 {"mon", "%b"},
                                                                                 {"mm", "%m"},
                                                                                 {"mi", "%M"},
                                                                                 {"m", "%m"},
                                                                                 {"dd", "%d"},
                                                                                 {"d", "%d"},
                                                                                 {"hh", "%H"},
                                                                                 {"h", "%H"},
                                                                                 {"ss", "%S"}}};
  std::string pattern;
  for (Cursor in{format}; !in.rest.empty();) {
    const auto* word =
        std::ranges::find_if(words, [&](const auto& entry) { return in.take_word(entry.first); });
    if (word == words.end()) {
      pattern += in.rest.front();
      in.rest.remove_prefix(1);
    } else {
      const bool minutes = word->second == "%m" && pattern.find("%H") != std::string::npos;
      pattern += minutes ? "%M" : word->second;
    }
  }
  return pattern;
}

}  // namespace

std::optional<Moment> parse_moment(std::string_view text, std::string_view pattern,
                                   bool month_first) {
  if (!pattern.empty()) {
    if (const auto civil = read_by_pattern(text, pattern)) return to_moment(*civil);
  }
  Cursor in{text};
  Civil civil{.shapes = shape::date};
  if (!take_date(in, month_first, civil) || !take_time(in, civil)) return std::nullopt;
  return to_moment(civil);
}

std::optional<Moment> parse_far_moment(std::string_view text) {
  Cursor in{text};
  const bool negative = in.take("-");
  int year = 0;
  if (!negative && !in.take("+") && !text.starts_with("0000-")) return std::nullopt;
  if (!in.take_number(4, 6, year) || year > 290'000 || !in.rest.starts_with('-'))
    return std::nullopt;
  if (negative) year = -year;
  // The calendar repeats every 400 years.
  const int like = 2000 + year % 400;
  auto moment = parse_moment(std::to_string(like) + std::string(in.rest), "", false);
  if (moment) moment->micros += std::int64_t{(year - like) / 400} * 146'097 * micros_per_day;
  return moment;
}

std::string cut_to_microseconds(std::string_view text) {
  const std::size_t mark = text.find_first_of(".,", text.find(':'));
  if (mark == std::string_view::npos) return std::string(text);
  Cursor in{text.substr(mark + 1)};
  const std::size_t kept = std::min<std::size_t>(in.take_digits().size(), 6);
  return std::string(text.substr(0, mark + 1 + kept)).append(in.rest);
}

std::optional<std::int64_t> parse_time_of_day(std::string_view text) {
  const auto moment = parse_moment("1970-01-01 " + std::string(text), "", false);
  return moment && !has(moment->shapes, shape::zone) ? std::optional(moment->micros) : std::nullopt;
}

std::optional<bool> puts_month_first(std::string_view pattern) {
  if (pattern.empty() || pattern.starts_with("%Y") ||
      pattern.find("%m") == std::string_view::npos ||
      pattern.find("%d") == std::string_view::npos) {
    return std::nullopt;
  }
  return pattern.find("%m") < pattern.find("%d");
}

std::string date_pattern(std::string_view format) {
  if (format.empty()) return {};
  std::string pattern =
      format.find('%') == std::string_view::npos ? from_letters(format) : std::string(format);
  std::string directives;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '%') directives += ++i < pattern.size() ? pattern[i] : '?';
  }
  const auto uses = [&](const char* any) {
    return directives.find_first_of(any) != std::string::npos;
  };
  if (pattern.size() > 100 || directives.find_first_not_of("YymbBdHIMSfpz%") != std::string::npos ||
      !uses("Yy") || !uses("mbB") || (uses("MSfpz") && !uses("HI"))) {
    fail(Code::invalid,
         "--date-format {} is not a date format; write one like '%d/%m/%Y', with a year and a "
         "month, from %Y %y %m %b %B %d %H %I %M %S %f %p %z",
         in_quotes(format));
  }
  return pattern;
}

}  // namespace hh::csv
