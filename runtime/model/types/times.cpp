#include "runtime/model/types/times.hpp"

#include <arrow/util/value_parsing.h>
#include <fmt/chrono.h>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {

std::string format_time(std::int64_t ms) {
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(static_cast<std::time_t>(ms / 1000)),
                     ms % 1000);
}

std::int64_t parse_time(std::string_view text) {
  for (const std::string_view utc : {" UTC", "Z"}) {
    if (text.ends_with(utc)) text.remove_suffix(utc.size());
  }
  std::int64_t time = 0;
  const auto parses_in = [&](arrow::TimeUnit::type unit) {
    return arrow::internal::ParseTimestampISO8601(text.data(), text.size(), unit, &time);
  };
  if (parses_in(arrow::TimeUnit::MICRO)) return time / 1000;
  if (parses_in(arrow::TimeUnit::NANO)) return time / 1'000'000;
  fail(Code::invalid, "{} is not a time; write it as 2024-01-31T08:26:00Z, or with an offset",
       in_quotes(text));
}

}  // namespace hh
