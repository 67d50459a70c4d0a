#include "runtime/query/literal.hpp"

#include <arrow/util/value_parsing.h>
#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>

#include "runtime/base/characters.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/query/exact_number.hpp"
#include "runtime/query/ordinal.hpp"

namespace hh {
namespace {

using LiteralForm = Literal::Form;

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

[[noreturn]] void refuse_literal(const Literal& literal, const Column& column,
                                 std::string_view remedy) {
  const std::string other = column.name.empty() ? "a constant" : "column " + in_quotes(column.name);
  const bool bare = literal.form == LiteralForm::number || literal.form == LiteralForm::boolean;
  const std::string quoted = in_quotes(literal.text);
  fail(Code::invalid, "{} is {} and cannot be compared with {}; {}", other, type_name(column.type),
       bare ? quoted.substr(1, quoted.size() - 2) : quoted, remedy);
}

ExactNumber number_in(const Literal& literal, const Column& column) {
  if (literal.form == LiteralForm::number || literal.form == LiteralForm::text) {
    if (auto number = ExactNumber::parse(trimmed(literal.text))) return *std::move(number);
  }
  refuse_literal(literal, column, "write a number, such as 42 or -1.5");
}

ExactNumber::Floor exact_floor(const Literal& literal, const Column& column) {
  const auto floor = number_in(literal, column).floor(column.type.scale);
  // SQL engines would round the text to the column's type, which is rarely what was meant.
  if (literal.form == LiteralForm::text && !floor.exact) {
    refuse_literal(literal, column,
                   "it has more decimal places; drop the quotes to compare exactly");
  }
  return floor;
}

ExactNumber::Floor boolean_floor(const Literal& literal, const Column& column) {
  if (literal.form == LiteralForm::number) return exact_floor(literal, column);
  if (literal.form == LiteralForm::boolean || literal.form == LiteralForm::text) {
    const std::string word = fold_case(trimmed(literal.text));
    if (word == "true" || word == "t" || word == "yes" || word == "y" || word == "1") return {1};
    if (word == "false" || word == "f" || word == "no" || word == "n" || word == "0") return {0};
  }
  refuse_literal(literal, column, "write TRUE or FALSE");
}

template <class Real>
double nearest_real(const Literal& literal, const Column& column) {
  std::string_view text = trimmed(literal.text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Real value = 0;
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  if ((literal.form != LiteralForm::number && literal.form != LiteralForm::text) ||
      error == std::errc::invalid_argument || end != text.data() + text.size()) {
    refuse_literal(literal, column, "write a number, 'NaN', 'Infinity' or '-Infinity'");
  }
  return value;
}

// As in DuckDB, 0.1 beside a float32 is the nearest float32, but 1e-1 is a float64, and so is a
// number too long for a decimal.
double real_in(const Literal& literal, const Column& column) {
  const double wide = nearest_real<double>(literal, column);
  if (column.type.kind == Kind::float64) return wide;
  const auto digits = std::ranges::count_if(literal.text, [](char c) { return c >= '0'; });
  if (literal.form == LiteralForm::number &&
      (literal.text.find_first_of("eE") != std::string::npos || digits > max_decimal_precision)) {
    return wide;
  }
  const double narrow = nearest_real<float>(literal, column);
  return std::isinf(narrow) ? wide : narrow;
}

ExactNumber::Floor moment_floor(const Literal& literal, const Column& column) {
  const std::string_view text = trimmed(literal.text);
  std::int64_t microseconds = 0;
  bool has_zone = false;
  if (literal.form == LiteralForm::number || literal.form == LiteralForm::hex ||
      literal.form == LiteralForm::time ||
      !arrow::internal::ParseTimestampISO8601(text.data(), text.size(), arrow::TimeUnit::MICRO,
                                              &microseconds, &has_zone)) {
    refuse_literal(literal, column,
                   "write a real date in quotes, as '2010-12-01' or '2010-12-01 08:26:00.123456'");
  }
  if (has_zone && column.type.kind != Kind::timestamptz &&
      literal.form != LiteralForm::timestamptz) {
    refuse_literal(literal, column, "drop the time zone, or write TIMESTAMPTZ '...' to use UTC");
  }
  const std::int64_t time_of_day =
      (microseconds % microseconds_per_day + microseconds_per_day) % microseconds_per_day;
  const bool is_date = column.type.kind == Kind::date;
  if (time_of_day != 0 &&
      (literal.form == LiteralForm::date || (is_date && literal.form == LiteralForm::text))) {
    refuse_literal(literal, column, "drop the time of day, or write TIMESTAMP '...'");
  }
  if (!is_date) return {microseconds};
  return {(microseconds - time_of_day) / microseconds_per_day, time_of_day == 0};
}

std::int64_t time_in(const Literal& literal, const Column& column) {
  static const arrow::Time64Type type(arrow::TimeUnit::MICRO);
  const std::string_view text = trimmed(literal.text);
  std::int64_t microseconds = 0;
  if ((literal.form != LiteralForm::text && literal.form != LiteralForm::time) ||
      !arrow::internal::ParseValue(type, text.data(), text.size(), &microseconds)) {
    refuse_literal(literal, column,
                   "write a time of day in quotes, as '08:26' or '08:26:00.123456'");
  }
  return microseconds;
}

bool append_hex_byte(std::string_view text, std::string& bytes) {
  const auto byte = hex_byte(text);
  if (byte) bytes += *byte;
  return byte.has_value();
}

std::string bytes_in(const Literal& literal, const Column& column) {
  const std::string_view text = literal.text;
  std::string bytes;
  if (literal.form == LiteralForm::hex) {
    for (std::size_t at = 0; at < text.size(); at += 2) {
      if (!append_hex_byte(text.substr(at), bytes)) {
        refuse_literal(literal, column, "X'...' takes pairs of hexadecimal digits");
      }
    }
    return bytes;
  }
  if (literal.form != LiteralForm::text) {
    refuse_literal(literal, column, "write text alone, in 'single quotes'");
  }
  if (column.type.kind == Kind::string) return literal.text;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\\') {
      bytes += text[at];
    } else if (text.substr(at).starts_with("\\x") && append_hex_byte(text.substr(at + 2), bytes)) {
      at += 3;
    } else {
      refuse_literal(literal, column, "a backslash starts a byte, such as \\x5c");
    }
  }
  return bytes;
}

Kind natural_kind(LiteralForm form) {
  switch (form) {
    case LiteralForm::boolean:
      return Kind::boolean;
    case LiteralForm::number:
      return Kind::float64;
    case LiteralForm::text:
      return Kind::string;
    case LiteralForm::hex:
      return Kind::binary;
    case LiteralForm::time:
      return Kind::time;
    default:
      return Kind::timestamptz;
  }
}

}  // namespace

LiteralEdges<Int128> ordinal_edges(const Literal& literal, const Column& column) {
  ExactNumber::Floor floor;
  if (is_real(column.type)) {
    floor.value = real_ordinal(real_in(literal, column));
  } else if (is_moment(column.type)) {
    floor = moment_floor(literal, column);
  } else if (column.type.kind == Kind::time) {
    floor.value = time_in(literal, column);
  } else if (column.type.kind == Kind::boolean) {
    floor = boolean_floor(literal, column);
  } else {
    floor = exact_floor(literal, column);
  }
  return {floor.exact ? floor.value : floor.value + 1, floor.value + 1};
}

LiteralEdges<std::string> byte_edges(const Literal& literal, const Column& column) {
  const std::string bytes = bytes_in(literal, column);
  return {bytes, bytes + '\0'};
}

std::strong_ordering compare_literals(const Literal& a, const Literal& b) {
  const Column common{{}, "", {natural_kind(a.form == LiteralForm::text ? b.form : a.form)}};
  if (holds_bytes(common.type)) return bytes_in(a, common) <=> bytes_in(b, common);
  if (is_real(common.type)) return number_in(a, common).compare(number_in(b, common));
  const auto first = ordinal_edges(a, common);
  const auto second = ordinal_edges(b, common);
  return first.at_least + first.above <=> second.at_least + second.above;
}

}  // namespace hh
