#include "runtime/input/messages.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/base/text.hpp"

namespace hh::csv {
namespace {

// Why a number does not fit a numeric type, and what would help.
std::string number_advice(Shapes shapes, const Reading& reading, std::string_view column) {
  const Type type = reading.type;
  const std::string insist = fmt::format("--types {} takes it as a number all the same",
                                         in_quotes(fmt::format("{}={}", column, type_name(type))));
  if (reading.strict && has(shapes, shape::code))
    return "it would lose its + or its zeros; " + insist;
  if (has(shapes, reading.decimal_mark == '.' ? shape::comma_number | shape::dotted
                                              : shape::point_number)) {
    return fmt::format("the column's decimal mark is '{}'; see --decimal-mark",
                       reading.decimal_mark);
  }
  if (is_real(type)) {
    const bool rounded = reading.strict && has(shapes, shape::beyond_float | shape::rounded);
    return rounded ? "it would be rounded; " + insist : "it is out of range";
  }
  if (type.kind == Kind::decimal) return "it has too many digits";
  return has(shapes, shape::fraction | shape::point_or_group | shape::comma_or_group)
             ? "it is not a whole number in range"
             : "it is out of range";
}

std::string date_advice(Shapes shapes, const Reading& reading) {
  if (!has(shapes, shape::dates)) return "if it is a date, give its form with --date-format";
  if (has(shapes, reading.month_first ? shape::day_first : shape::month_first)) {
    return fmt::format("the column has the {} first; see --date-format",
                       reading.month_first ? "month" : "day");
  }
  return has(shapes, shape::zone) ? "it has a time zone, which needs timestamptz"
                                  : "it has a time of day, which needs timestamp";
}

// The type that a column of integers needs for a number that it cannot hold, if there is one.
std::optional<Kind> wider_kind(Shapes shapes, const Reading& reading) {
  const bool point = reading.decimal_mark == '.';
  const Shapes unfit = shape::code | shape::beyond_integer | shape::rounded |
                       (point ? shape::comma_number | shape::dotted : shape::point_number);
  if (!is_integer(reading.type) || !has(shapes, shape::numbers) || has(shapes, unfit))
    return std::nullopt;
  return has(shapes, shape::fraction | (point ? shape::point_or_group : shape::comma_or_group))
             ? Kind::float64
             : Kind::int64;
}

// `text` as one word of a shell command.
std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? R"('\'')" : std::string(1, c);
  return word + '\'';
}

// As --types and --widen take it.
std::string typed_column(std::string_view column, Kind kind) {
  std::string name;
  for (const char c : column) name.append(c == '"' ? 2 : 1, c);
  if (column.find_first_of(",=\"") != std::string_view::npos) name = '"' + name + '"';
  return shell_word(name + '=' + type_name({kind}));
}

// How the column gets a type that takes the value.
std::string type_advice(Shapes shapes, const Reading& reading, std::string_view column,
                        const ColumnRule& rule) {
  std::string advice = rule.appended_to.empty() ? "--types can give the column another type"
                                                : "an append keeps the table's types";
  const auto wider = wider_kind(shapes, reading);
  if (!wider || rule.type != reading.type) return advice;  // The latter: it is a nested value.
  const std::string typed = typed_column(column, *wider);
  const std::string table = shell_word(rule.appended_to);
  if (rule.appended_to.empty()) return fmt::format("{}, as in --types {}", advice, typed);
  if (!rule.is_key || wider == Kind::int64)
    return fmt::format("{}, but `hh alter {} --widen {}` widens the column", advice, table, typed);
  return fmt::format(
      "{0}, but `hh scan {1} --format arrow | hh publish {1} - --overwrite --types {2}` writes the "
      "table again with a key that takes fractions",
      advice, table, typed);
}

std::string field_count_message(const Problem& problem, const Format& format) {
  return fmt::format("too {} fields, {} instead of {}, in {}; {}",
                     problem.field > format.fields ? "many" : "few", problem.field, format.fields,
                     in_quotes(problem.value),
                     "correct the row, or pass --delimiter or --skip-lines if the top of the file "
                     "was misread");
}

}  // namespace

std::string misfit_message(const Problem& problem, const Reading& reading, std::string_view column,
                           const ColumnRule& rule) {
  const Kind kind = reading.type.kind;
  std::string advice = "if it stands for a missing value, pass it to --null";
  if (is_moment(reading.type)) {
    advice = date_advice(problem.shapes, reading) +
             (has(problem.shapes, shape::dates) ? "" : "; " + advice);
  } else if (kind == Kind::time) {
    advice = "a time of day is written 08:26 or 08:26:00.123456";
  } else if (is_nested(reading.type)) {
    advice = "it must be JSON of that shape";
  } else if (kind != Kind::boolean && has(problem.shapes, shape::numbers)) {
    advice = number_advice(problem.shapes, reading, column);
  }
  return fmt::format("{} does not fit {}: {}; {}", in_quotes(problem.value),
                     type_name(reading.type), advice,
                     type_advice(problem.shapes, reading, column, rule));
}

std::string_view rejects_advice(Cause cause) {
  return cause == Cause::LONG_RECORD ? "" : "; --rejects FILE sets such rows aside";
}

std::string long_record_message() {
  return fmt::format("the row is longer than the limit of {} MiB; is a quote left open?",
                     max_record_bytes / mib);
}

std::string quote_message(Cause cause, std::string_view written) {
  return fmt::format(
      "{} {}; a quote inside quotes is written \"\", or \\\" with --escapes spark, and --no-quotes "
      "reads all quotes as text",
      in_quotes(written.substr(0, 60)),
      cause == Cause::UNCLOSED_QUOTE ? "has no closing quote" : "has text after its closing quote");
}

std::string second_table_message(const Problem& problem, std::uint32_t fields,
                                 std::uint64_t lines_above) {
  return fmt::format(
      "{} has {} fields instead of {} and follows a blank line, so it seems to start another "
      "table; --skip-lines {} reads that one",
      in_quotes(problem.value), problem.field, fields, lines_above);
}

std::string not_utf8_message(std::string_view value) {
  return fmt::format("{} is not UTF-8 text; name the file's character set with --encoding",
                     in_quotes(value));
}

std::string problem_message(const Problem& problem, const Format& format,
                            const std::vector<std::string>& names,
                            std::span<const ColumnRule> rules) {
  const auto column = std::ranges::find(format.columns, problem.field, &ColumnFormat::field);
  const bool known = column != format.columns.end();
  const std::string name = known ? names[column - format.columns.begin()] : "";
  const std::string place = known ? fmt::format(", column {}: ", in_quotes(name))
                                  : fmt::format(", column {}: ", problem.field + 1);
  switch (problem.cause) {
    case Cause::FIELD_COUNT:
      return ": " + field_count_message(problem, format);
    case Cause::LONG_RECORD:
      return ": " + long_record_message();
    case Cause::REPEATED_HEADER:
      return ": the header is repeated; if files were joined, publish them as they were, or pass "
             "--all-text to keep the line as a row";
    case Cause::UNCLOSED_QUOTE:
    case Cause::TEXT_AFTER_QUOTE:
      return place + quote_message(problem.cause, problem.value);
    case Cause::NOT_UTF8:
      return place + not_utf8_message(problem.value);
    case Cause::SPARE_VALUE:
      return place +
             fmt::format(
                 "too many fields: {} is past the last column; name them all with --columns",
                 in_quotes(problem.value));
    case Cause::MISFIT:
      if (!known) break;
      return place +
             misfit_message(problem, column->reading, name, rules[column - format.columns.begin()]);
  }
  return ": a node refused the row for a reason that this version does not know";
}

std::string ambiguity_message(std::string_view value, Shapes shapes, std::string_view despite) {
  if (has(shapes, shape::any_order)) {
    const char separator = value.find('/') == std::string_view::npos ? '-' : '/';
    return fmt::format(
        "{0} may have the day or the month first{2}; pass --date-format "
        "'%d{1}%m{1}%Y' or '%m{1}%d{1}%Y'",
        in_quotes(value), separator, despite);
  }
  return fmt::format("{} may have decimals or thousands{}; pass --decimal-mark '.' or ','",
                     in_quotes(value), despite);
}

}  // namespace hh::csv
