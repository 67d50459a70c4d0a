#include "runtime/input/values/values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <limits>

#include "runtime/input/values/cursor.hpp"
#include "runtime/input/values/dates.hpp"
#include "runtime/input/values/numbers.hpp"

namespace hh::csv {
namespace {

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return text.size() == word.size() && Cursor{text}.take_word(word);
  });
}

// NULL is written \N, so an empty field is empty text.
Field unescape(std::string_view written, std::string& scratch) {
  if (written == "\\N") return {written.substr(0, 0)};
  scratch.clear();
  for (std::size_t i = 0; i < written.size(); ++i) {
    const std::size_t escape = written[i] == '\\' && i + 1 < written.size()
                                   ? escape_letters.find(written[i + 1])
                                   : std::string_view::npos;
    scratch += escape == std::string_view::npos ? written[i] : escaped_characters[escape];
    if (escape != std::string_view::npos) ++i;
  }
  return {scratch, true};
}

template <class Integer>
std::optional<Value> integer_value(std::string_view text, char mark) {
  using Limits = std::numeric_limits<Integer>;
  const auto value = parse_scaled(text, mark, Limits::digits10 + 1, 0);
  if (!value || *value < Limits::min() || *value > Limits::max()) return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

// If `exact`, the float must be written back as the same number, so that no id loses digits.
template <class Float>
std::optional<Value> float_value(std::optional<Float> value, std::string_view text, char mark,
                                 bool exact) {
  if (!value) return std::nullopt;
  const auto whole = [](std::string_view number, char point) {
    return parse_scaled(number, point, max_decimal_precision, 0);
  };
  if (exact && (!whole(text, mark) || whole(text, mark) != whole(fmt::format("{}", *value), '.'))) {
    return std::nullopt;
  }
  return double{*value};
}

std::optional<Value> number_value(std::string_view text, Shapes shapes, const Reading& reading) {
  const Type& type = reading.type;
  const char mark = reading.decimal_mark;
  if (reading.strict && has(shapes, shape::code | shape::code_or_date)) return std::nullopt;
  if (type.kind == Kind::int32) return integer_value<std::int32_t>(text, mark);
  if (type.kind == Kind::int64) return integer_value<std::int64_t>(text, mark);
  if (type.kind == Kind::decimal) return parse_scaled(text, mark, type.precision, type.scale);
  if (reading.strict && type.kind == Kind::float64 && has(shapes, shape::rounded)) {
    return std::nullopt;
  }
  const bool is_whole = has(shapes, shape::number) && !has(shapes, shape::fraction);
  const bool exact = reading.strict &&
                     (has(shapes, shape::beyond_float) || (is_whole && type.kind == Kind::float32));
  return type.kind == Kind::float64 ? float_value(parse_float64(text, mark), text, mark, exact)
                                    : float_value(parse_float32(text, mark), text, mark, exact);
}

std::optional<Value> moment_value(std::string_view text, const Reading& reading,
                                  const Spelling& spelling) {
  auto moment = parse_moment(text, spelling.date_pattern, reading.month_first);
  if (!moment) moment = parse_far_moment(text);
  if (!moment && !reading.strict) {
    moment = parse_moment(cut_to_microseconds(text), spelling.date_pattern, reading.month_first);
    // Such values have no shapes, so the column's order was chosen without them.
    if (moment && has(moment->shapes, shape::any_order)) return std::nullopt;
  }
  if (!moment || has(moment->shapes, reading.month_first ? shape::day_first : shape::month_first)) {
    return std::nullopt;
  }
  if (reading.type.kind == Kind::timestamptz) return moment->micros;
  if (has(moment->shapes, shape::zone)) return std::nullopt;
  if (reading.type.kind == Kind::timestamp) return moment->micros;
  if (moment->micros % micros_per_day != 0) return std::nullopt;
  return moment->micros / micros_per_day;
}

Shapes shapes_of_text(std::string_view text, const Spelling& spelling) {
  if (is_one_of(text, {"na", "null", "n/a", "none", "#n/a", "<na>"}) || text == "\\N") {
    return shape::null_word;
  }
  if (is_one_of(text, {"true", "false"})) return shape::boolean;
  const auto moment = parse_moment(text, spelling.date_pattern, false);
  const Shapes number = number_shapes(text);
  if (moment && number != 0) {
    return shape::number_or_date | (moment->shapes & shape::time) |
           (number & ~(shape::number | shape::code)) |
           (has(number, shape::code) ? shape::code_or_date : 0);
  }
  if (moment) return moment->shapes;
  return number != 0 ? number : shape::text;
}

// What a cell's type adds to the looks of its value.
Shapes shapes_of_cell(std::string_view text, bool is_text, Shapes shapes) {
  if (is_text) {
    // A sheet has no other way to hold nan and inf.
    const bool number = has(shapes, shape::numbers) && std::ranges::any_of(text, is_digit);
    return number || shapes == shape::boolean ? shapes | shape::text : shapes;
  }
  if (shapes == shape::text && parse_time_of_day(text)) return shape::time_of_day;
  // It says nothing about the decimal mark of text.
  if (has(shapes, shape::point_number | shape::point_or_group)) {
    return shape::number | shape::fraction;
  }
  // A large float is a whole number too.
  if (has(shapes, shape::beyond_float) &&
      !has(number_shapes(std::string(text) + ".0"), shape::rounded)) {
    return shapes & ~shape::beyond_float;
  }
  return shapes;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view no_break = "\u00a0";
  while (text.starts_with(' ') || text.starts_with('\t') || text.starts_with(no_break)) {
    text.remove_prefix(text.starts_with(no_break) ? no_break.size() : 1);
  }
  while (text.ends_with(' ') || text.ends_with('\t') || text.ends_with(no_break)) {
    text.remove_suffix(text.ends_with(no_break) ? no_break.size() : 1);
  }
  return text;
}

Field unquote(std::string_view written, Dialect dialect, std::string& scratch) {
  while (dialect.padded && written.starts_with(' ')) written.remove_prefix(1);
  if (dialect.escapes) return unescape(written, scratch);
  if (!dialect.quotes || !written.starts_with('"')) return {written};
  scratch.clear();
  for (std::size_t from = 1;;) {
    const std::size_t quote = written.find('"', from);
    if (quote == std::string_view::npos) return {written, true, Cause::UNCLOSED_QUOTE};
    const std::string_view piece = written.substr(from, quote - from);
    const std::string_view rest = written.substr(quote + 1);
    if (rest.starts_with('"')) {
      scratch.append(piece).push_back('"');
      from = quote + 2;
    } else if (trim(rest).empty()) {
      return {from == 1 ? piece : std::string_view(scratch.append(piece)), true};
    } else {
      return {written, true, Cause::TEXT_AFTER_QUOTE};
    }
  }
}

bool is_null(const Field& field, const Spelling& spelling) {
  if (field.text.empty() && !field.quoted) return true;
  return std::ranges::any_of(spelling.nulls, [&](std::string_view text) {
    return field.text == text || (!text.empty() && trim(field.text) == text);
  });
}

Shapes shapes_of(const Field& field, const Spelling& spelling) {
  const std::string_view text = trim(field.text);
  if (text.empty() || is_null(field, spelling)) return 0;
  const Shapes shapes = shapes_of_text(text, spelling);
  return spelling.typed_cells ? shapes_of_cell(text, field.quoted, shapes) : shapes;
}

std::optional<Value> parse_value(const Field& field, Shapes shapes, const Reading& reading,
                                 const Spelling& spelling) {
  if (shapes == 0 || shapes == shape::null_word) return Value{};
  const std::string_view text = trim(field.text);
  switch (reading.type.kind) {
    case Kind::boolean:
      if (is_one_of(text, {"true", "t", "yes", "y", "1"})) return std::int64_t{1};
      if (is_one_of(text, {"false", "f", "no", "n", "0"})) return std::int64_t{0};
      return std::nullopt;
    case Kind::date:
    case Kind::timestamp:
    case Kind::timestamptz:
      return moment_value(text, reading, spelling);
    case Kind::time:
      return parse_time_of_day(text);
    default:
      if (!spelling.typed_cells || field.quoted) return number_value(text, shapes, reading);
      return number_value(text, shapes, {.type = reading.type, .strict = reading.strict});
  }
}

}  // namespace hh::csv
