#include "runtime/input/values/lone_values.hpp"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/builder_time.h>
#include <fast_float/fast_float.h>

#include <array>
#include <charconv>
#include <cmath>

#include "runtime/input/messages.hpp"
#include "runtime/input/values/dates.hpp"
#include "runtime/input/values/numbers.hpp"
#include "runtime/input/values/plain_values.hpp"
#include "runtime/input/values/values.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {
namespace {

template <class Builder, class Held>
arrow::Status append_as(arrow::ArrayBuilder& builder, const Value& value) {
  return static_cast<Builder&>(builder).Append(
      static_cast<typename Builder::value_type>(std::get<Held>(value)));
}

arrow::Status append_value(arrow::ArrayBuilder& builder, Kind kind, const Value& value) {
  if (std::holds_alternative<std::monostate>(value)) return builder.AppendNull();
  switch (kind) {
    case Kind::boolean:
      return append_as<arrow::BooleanBuilder, std::int64_t>(builder, value);
    case Kind::int32:
      return append_as<arrow::Int32Builder, std::int64_t>(builder, value);
    case Kind::int64:
      return append_as<arrow::Int64Builder, std::int64_t>(builder, value);
    case Kind::float32:
      return append_as<arrow::FloatBuilder, double>(builder, value);
    case Kind::float64:
      return append_as<arrow::DoubleBuilder, double>(builder, value);
    case Kind::date:
      return append_as<arrow::Date32Builder, std::int64_t>(builder, value);
    case Kind::time:
      return append_as<arrow::Time64Builder, std::int64_t>(builder, value);
    case Kind::decimal:
      return static_cast<arrow::Decimal128Builder&>(builder).Append(
          reinterpret_cast<const std::uint8_t*>(&std::get<Int128>(value)));
    default:
      return append_as<arrow::TimestampBuilder, std::int64_t>(builder, value);
  }
}

bool surely_keeps_digits(std::string_view number) {
  if (number.size() <= csv::sure_float_digits + 1) return true;
  std::array<char, 64> padded{};  // The plain readers look past the end.
  csv::PlainNumber plain;
  return csv::read_plain_number({padded.data(), number.copy(padded.data(), 32)}, '.', plain) != 0;
}

// The short cut for nearly all of JSON's numbers.
std::optional<Value> ordinary_number(std::string_view text, Kind kind) {
  const char* end = text.data() + text.size();
  if (std::int64_t whole = 0; kind == Kind::int64) {
    const auto read = std::from_chars(text.data(), end, whole);
    if (read.ec == std::errc{} && read.ptr == end) return whole;
  } else if (double real = 0; kind == Kind::float64) {
    const auto read = fast_float::from_chars(text.data(), end, real);
    const bool exact = real != 0 && std::abs(real) < static_cast<double>(csv::largest_exact_float);
    if (read.ec == std::errc{} && read.ptr == end && exact && surely_keeps_digits(text))
      return real;
  }
  return std::nullopt;
}

// The shapes that leave the value's meaning open.
csv::Shapes open_shapes(csv::Shapes shapes, Kind kind, TextOrigin origin, const ValueRules& rules) {
  if (kind >= Kind::date) {
    return csv::puts_month_first(rules.spelling.date_pattern) ? 0 : shapes & csv::shape::any_order;
  }
  return origin == TextOrigin::number || rules.decimal_mark ? 0
                                                            : shapes & csv::shape::comma_or_group;
}

}  // namespace

ValueRules value_rules(const InputOptions& options, std::string column, ColumnRule rule) {
  return {std::move(column), std::move(rule),
          csv::Spelling{options.nulls, csv::date_pattern(options.date_format)},
          options.decimal_mark};
}

std::optional<std::string> append_lone_value(arrow::ArrayBuilder& builder, const Type& type,
                                             std::string_view text, TextOrigin origin,
                                             const ValueRules& rules) {
  const csv::Field field{text, true};
  if (origin != TextOrigin::key && csv::is_null(field, rules.spelling)) {
    check(builder.AppendNull());
    return std::nullopt;
  }
  if (holds_bytes(type)) {
    check(static_cast<arrow::BinaryBuilder&>(builder).Append(text));
    return std::nullopt;
  }
  if (const auto number =
          origin == TextOrigin::number ? ordinary_number(text, type.kind) : std::nullopt) {
    check(append_value(builder, type.kind, *number));
    return std::nullopt;
  }
  const csv::Shapes shapes = csv::shapes_of(field, rules.spelling);
  const csv::Reading reading{type,
                             origin == TextOrigin::number ? '.' : rules.decimal_mark.value_or('.'),
                             csv::puts_month_first(rules.spelling.date_pattern)
                                 .value_or(csv::has(shapes, csv::shape::month_first)),
                             rules.rule.strict};
  const auto value = csv::parse_value(field, shapes, reading, rules.spelling);
  const csv::Shapes open = open_shapes(shapes, type.kind, origin, rules);
  if (value && open == 0 && (origin != TextOrigin::key || value->index() != 0)) {
    check(append_value(builder, type.kind, *value));
    return std::nullopt;
  }
  check(builder.AppendEmptyValue());
  if (value && open != 0) return csv::ambiguity_message(text, open, "");
  return csv::misfit_message({.value = std::string(text.substr(0, 256)), .shapes = shapes}, reading,
                             rules.column, rules.rule);
}

}  // namespace hh
