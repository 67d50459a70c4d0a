#include "apps/hh/flag_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/client/local_home.hpp"

namespace hh::cli {
namespace {

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

// Removes a name from `rest`, up to but without `stop`. Empty if there is none.
std::string take_name(std::string_view& rest, char stop) {
  rest = trimmed(rest);
  if (!rest.starts_with('"')) {
    const auto name = rest.substr(0, rest.find(stop));
    rest.remove_prefix(name.size());
    return std::string(trimmed(name));
  }
  std::string name;
  while (rest.starts_with('"')) {
    const auto end = rest.find('"', 1);
    if (end == std::string_view::npos) return {};
    name += rest.substr(1, end - 1);
    rest.remove_prefix(end + 1);
    if (rest.starts_with('"')) name += '"';
  }
  rest = trimmed(rest);
  return rest.empty() || rest.starts_with(stop) ? name : "";
}

struct TimeUnit {
  std::string_view name;
  std::uint64_t seconds;
};

constexpr std::array time_units{TimeUnit{"days", 86400}, TimeUnit{"hours", 3600},
                                TimeUnit{"minutes", 60}, TimeUnit{"seconds", 1},
                                TimeUnit{"weeks", 604800}};

}  // namespace

std::uint64_t FlagValue::number(std::uint64_t least, std::uint64_t most) const {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && end == text.data() + text.size() && value >= least && value <= most) {
    return value;
  }
  refuse(most >= std::numeric_limits<std::uint32_t>::max()
             ? fmt::format("a whole number, {} or more", least)
             : fmt::format("a whole number from {} to {}", least, most));
}

std::uint64_t FlagValue::size() const {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const auto unit = fold_case(trimmed({end, text.data() + text.size()}));
  int shift = 0;
  for (const std::string prefix : {"", "k", "m", "g", "t"}) {
    const bool matches =
        unit == prefix || unit == prefix + "b" || (shift > 0 && unit == prefix + "ib");
    if (matches && error == std::errc() && value > 0 && (value << shift) >> shift == value) {
      return value << shift;
    }
    shift += 10;
  }
  refuse("a size above 0, such as 65536, 64KiB or 2GiB");
}

bool FlagValue::is_on() const {
  if (text != "on" && text != "off") refuse("on or off");
  return text == "on";
}

char FlagValue::character() const {
  if (text == "tab" || text == "\\t") return '\t';
  if (text.size() != 1) refuse("one ASCII character, or tab");
  return text.front();
}

std::string FlagValue::file_content() const {
  auto content = read_home_file(text);
  if (!content) fail(Code::not_found, "{}: there is no file {}", flag, in_quotes(text));
  return std::move(*content);
}

std::vector<std::string> FlagValue::names() const {
  std::vector<std::string> names;
  for (auto rest = text;; rest.remove_prefix(1)) {
    if (names.emplace_back(take_name(rest, ',')).empty()) refuse("a list such as a,b");
    if (rest.empty()) return names;
  }
}

std::vector<std::pair<std::string, std::string>> FlagValue::pairs() const {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (auto rest = text;; rest.remove_prefix(1)) {
    auto name = take_name(rest, '=');
    if (name.empty() || rest.empty()) refuse("a list of NAME=VALUE");
    std::size_t end = 1;
    bool quoted = false;
    for (int depth = 0; end < rest.size() && (rest[end] != ',' || depth > 0); ++end) {
      if (rest[end] == '"' && depth > 0) quoted = !quoted;
      if (!quoted && (rest[end] == '(' || rest[end] == '<')) ++depth;
      if (!quoted && (rest[end] == ')' || rest[end] == '>')) --depth;
    }
    pairs.emplace_back(std::move(name), trimmed(rest.substr(1, end - 1)));
    if (pairs.back().second.empty()) refuse("a list of NAME=VALUE");
    rest.remove_prefix(end);
    if (rest.empty()) return pairs;
  }
}

void FlagValue::refuse(std::string_view wanted) const {
  throw UsageError(fmt::format("{} takes {}, not {}", flag, wanted, in_quotes(text)));
}

std::uint64_t seconds_in(FlagValue value) {
  if (value.text == "0") return 0;
  const char* last = value.text.data() + value.text.size();
  std::uint32_t count = 0;
  const auto [end, error] = std::from_chars(value.text.data(), last, count);
  std::string_view name(end, last);
  if (name.starts_with(' ')) name.remove_prefix(1);
  // Lower case only: 6M may mean months, and would be taken for minutes.
  const auto* unit = std::ranges::find_if(
      time_units, [&](const TimeUnit& each) { return each.name.starts_with(name); });
  if (error != std::errc() || name.empty() || unit == time_units.end()) {
    value.refuse("0, or a number with a unit, such as 90s, 30m, 12h, 7d or 2w");
  }
  return count * unit->seconds;
}

std::string format_duration(std::uint64_t seconds) {
  const auto* unit = std::ranges::find_if(
      time_units, [&](const TimeUnit& each) { return seconds % each.seconds == 0; });
  return fmt::format("{}{}", seconds / unit->seconds, unit->name.front());
}

}  // namespace hh::cli
