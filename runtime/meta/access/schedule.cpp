#include "runtime/meta/access/schedule.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <charconv>
#include <chrono>
#include <iterator>
#include <map>
#include <ranges>
#include <sstream>
#include <vector>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

struct CronField {
  const char* name;
  unsigned least;
  unsigned most;
  std::string_view words;  // Of three letters each, for the values from `least` on.
};
constexpr std::array<CronField, 6> cron_fields{{
    {"second", 0, 59},
    {"minute", 0, 59},
    {"hour", 0, 23},
    {"day", 1, 31},
    {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
    {"weekday", 0, 7, "sunmontuewedthufrisat"},
}};

using CronValues = std::bitset<60>;

unsigned cron_value(std::string_view text, const CronField& field) {
  if (const std::size_t at = field.words.find(text);
      text.size() == 3 && at != text.npos && at % 3 == 0)
    return field.least + static_cast<unsigned>(at / 3);
  unsigned value = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (error != std::errc{} || end != last || value < field.least || value > field.most) {
    fail(Code::invalid, "the schedule has {} for a {}, which is {} to {}", in_quotes(text),
         field.name, field.least, field.most);
  }
  return value;
}

// Such as "*/15" or "1-5,0".
CronValues cron_values(std::string_view text, const CronField& field) {
  CronValues values;
  for (const auto piece : std::views::split(text, ',')) {
    const std::string_view item(piece.begin(), piece.end());
    const std::string_view range = item.substr(0, item.find('/'));
    const bool has_step = range != item;
    const unsigned step =
        has_step ? cron_value(item.substr(range.size() + 1), {"step", 1, field.most + 1}) : 1;
    const std::size_t dash = range.find('-');
    const unsigned first = range == "*" ? field.least : cron_value(range.substr(0, dash), field);
    unsigned last = range == "*" || has_step ? field.most : first;
    if (dash != range.npos) last = cron_value(range.substr(dash + 1), field);
    if (range.ends_with("-sun") && first > 0) last = field.most;
    if (last < first) fail(Code::invalid, "the schedule's range {} goes down", in_quotes(range));
    for (unsigned value = first; value <= last; value += step) values.set(value);
  }
  return values;
}

std::vector<std::string> cron_words(std::string_view schedule) {
  static const std::map<std::string, std::string> short_forms{{"@hourly", "0 * * * *"},
                                                              {"@daily", "0 0 * * *"},
                                                              {"@weekly", "0 0 * * 0"},
                                                              {"@monthly", "0 0 1 * *"},
                                                              {"@yearly", "0 0 1 1 *"}};
  const std::string text = fold_case(schedule);
  std::istringstream stream(short_forms.contains(text) ? short_forms.at(text) : text);
  std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
  if (words.size() == cron_fields.size() - 1) words.insert(words.begin(), "0");
  if (words.size() == cron_fields.size()) return words;
  fail(Code::invalid,
       "{} is not a schedule: write minute, hour, day, month and weekday, as in '30 2 * * mon-fri'",
       in_quotes(schedule));
}

}  // namespace

std::int64_t next_time_of(std::string_view schedule, std::int64_t after_ms) {
  namespace time = std::chrono;
  const std::vector<std::string> words = cron_words(schedule);
  std::array<CronValues, cron_fields.size()> values;
  std::ranges::transform(words, cron_fields, values.begin(), cron_values);
  const auto& [seconds, minutes, hours, days, months, weekdays] = values;
  // As in cron, either is enough if both are given.
  const bool either_day = !words[3].starts_with('*') && !words[5].starts_with('*');

  const time::sys_seconds start(time::seconds(after_ms / 1000 + 1));
  const time::sys_days today = time::floor<time::days>(start);
  // 29 February comes on a given weekday at least this often.
  for (auto day = today; day < today + time::years(40); day += time::days(1)) {
    const time::year_month_day date(day);
    const time::weekday weekday(day);
    const bool on_day = days[static_cast<unsigned>(date.day())];
    const bool on_weekday = weekdays[weekday.c_encoding()] || weekdays[weekday.iso_encoding()];
    if (!months[static_cast<unsigned>(date.month())] ||
        !(either_day ? on_day || on_weekday : on_day && on_weekday))
      continue;
    for (auto s = day == today ? (start - today).count() : 0; s < 86'400; ++s) {
      if (hours[s / 3600] && minutes[s / 60 % 60] && seconds[s % 60])
        return 1000 * (time::sys_seconds(day).time_since_epoch().count() + s);
    }
  }
  fail(Code::invalid, "the schedule {} never comes", in_quotes(schedule));
}

}  // namespace hh
