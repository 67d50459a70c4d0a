#include "apps/node/sql/pg_values.hpp"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>

#include <boost/algorithm/hex.hpp>
#include <charconv>
#include <cmath>

#include "apps/node/sql/pg_channel.hpp"
#include "runtime/base/text.hpp"

namespace hh::pg {
namespace {

using Interval = arrow::MonthDayNanoIntervalType::MonthDayNanos;

// PostgreSQL counts from the year 2000.
constexpr std::int32_t days_before_2000 = 10'957;
constexpr std::int64_t micros_before_2000 = days_before_2000 * std::int64_t{86'400'000'000};

struct KnownType {
  arrow::Type::type in_arrow;
  std::string_view note;  // In a field's metadata, under "hh.type".
  Oid oid;
  Oid array_oid;
  std::int16_t bytes;
};

constexpr std::array<KnownType, 15> known_types{{
    {arrow::Type::BOOL, "", 16, 1000, 1},
    {arrow::Type::INT32, "", oid::int4, 1007, 4},
    {arrow::Type::INT64, "", oid::int8, 1016, 8},
    {arrow::Type::FLOAT, "", 700, 1021, 4},
    {arrow::Type::DOUBLE, "", 701, 1022, 8},
    {arrow::Type::DECIMAL128, "", 1700, 1231, -1},
    {arrow::Type::DATE32, "", oid::date, 1182, 4},
    {arrow::Type::TIME64, "", 1083, 1183, 8},
    {arrow::Type::TIMESTAMP, "", 1114, 1115, 8},
    {arrow::Type::TIMESTAMP, "zoned", 1184, 1185, 8},
    {arrow::Type::INTERVAL_MONTH_DAY_NANO, "", 1186, 1187, 16},
    {arrow::Type::BINARY, "", 17, 1001, -1},
    {arrow::Type::STRING, "", oid::text, 1009, -1},
    {arrow::Type::STRING, "json", 114, 199, -1},
    {arrow::Type::STRING, "uuid", oid::uuid, 2951, 16},
}};

bool has_zone(const arrow::DataType& type) {
  return type.id() == arrow::Type::TIMESTAMP &&
         !static_cast<const arrow::TimestampType&>(type).timezone().empty();
}

const KnownType& known_type(const arrow::Field& field) {
  const std::string note = has_zone(*field.type()) ? "zoned"
                           : field.metadata()      ? field.metadata()->Get("hh.type").ValueOr("")
                                                   : "";
  for (const KnownType& type : known_types) {
    if (type.in_arrow == field.type()->id() && type.note == note) return type;
  }
  fail(Code::unsupported, "PostgreSQL has no type for {}", field.type()->ToString());
}

// DuckDB's infinite dates and times are the largest number and its negative.
template <class Number>
bool is_infinite(Number moment) {
  return moment == std::numeric_limits<Number>::max() ||
         moment <= -std::numeric_limits<Number>::max();
}

template <class Number>
void put_moment(std::string& out, Number moment, Number before_2000) {
  using Limits = std::numeric_limits<Number>;
  if (is_infinite(moment)) return put(out, moment > 0 ? Limits::max() : Limits::min());
  if (moment < Limits::min() + before_2000) fail_sql("22008", "a date is too early for PostgreSQL");
  put<Number>(out, moment - before_2000);
}

// From ISO 8601, in which the year 0 is 1 BC and others than 0 to 9999 have a sign.
void put_moment_text(std::string& out, std::string_view iso) {
  const std::size_t year_end = iso.find('-', 1);
  int year = 0;
  std::from_chars(iso.data() + (iso.front() == '+' ? 1 : 0), iso.data() + year_end, year);
  if (year_end == 4 && year > 0) {
    out += iso.substr(0, year_end);
  } else {
    out += fmt::format("{:04}", year > 0 ? year : 1 - year);
  }
  for (const char c : iso.substr(year_end)) {
    if (c == 'Z') {
      out += "+00";
    } else {
      out += c == 'T' ? ' ' : c;
    }
  }
  if (year <= 0) out += " BC";
}

void put_interval_text(std::string& out, Interval interval) {
  const std::size_t start = out.size();
  for (const auto& [count, unit] :
       {std::pair(interval.months / 12, "year"), std::pair(interval.months % 12, "mon"),
        std::pair(interval.days, "day")}) {
    if (count != 0) out += fmt::format("{} {}{} ", count, unit, count == 1 ? "" : "s");
  }
  const std::int64_t micros = std::abs(interval.nanoseconds / 1000);
  if (micros == 0 && out.size() > start) return out.pop_back();
  const std::int64_t seconds = micros / 1'000'000;
  out += fmt::format("{}{:02}:{:02}:{:02}", interval.nanoseconds < 0 ? "-" : "", seconds / 3600,
                     seconds / 60 % 60, seconds % 60);
  if (micros % 1'000'000 != 0) out += fmt::format(".{:06}", micros % 1'000'000);
}

// Digits in base 10,000, after their count, the first one's exponent, the sign and the scale.
void put_numeric(std::string& out, std::string_view text) {
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  const std::string_view whole = text.substr(0, text.find('.'));
  const std::string_view fraction = text.substr(std::min(whole.size() + 1, text.size()));
  std::string padded((4 - whole.size() % 4) % 4, '0');
  auto weight = static_cast<std::int16_t>(padded.append(whole).size() / 4 - 1);
  padded.append(fraction).append((4 - fraction.size() % 4) % 4, '0');
  std::string_view digits = padded;
  while (digits.ends_with("0000")) digits.remove_suffix(4);
  for (; digits.starts_with("0000"); --weight) digits.remove_prefix(4);

  put<std::uint16_t>(out, digits.size() / 4);
  put<std::int16_t>(out, digits.empty() ? std::int16_t{} : weight);
  put<std::uint16_t>(out, is_negative ? 0x4000 : 0);
  put<std::uint16_t>(out, fraction.size());
  for (; !digits.empty(); digits.remove_prefix(4)) {
    std::uint16_t digit = 0;
    std::from_chars(digits.data(), digits.data() + 4, digit);
    put(out, digit);
  }
}

}  // namespace

WireType WireType::of(const arrow::Field& field) {
  if (field.type()->id() == arrow::Type::LIST)
    return {known_type(*field.type()->field(0)).array_oid};
  const KnownType& known = known_type(field);
  WireType type{known.oid, known.bytes};
  if (const auto* decimal = dynamic_cast<const arrow::DecimalType*>(field.type().get()))
    type.modifier = (decimal->precision() << 16 | decimal->scale()) + 4;
  return type;
}

ValueWriter::ValueWriter(const arrow::Field& field, const arrow::ArrayData& column, bool binary)
    : column_(column), texts_(column), oid_(WireType::of(field).oid), binary_(binary) {
  if (texts_.type() == arrow::Type::LIST)
    elements_ =
        std::make_unique<ValueWriter>(*field.type()->field(0), *column.child_data[0], binary);
}

void ValueWriter::write(std::int64_t row, std::string& out) const {
  if (texts_.is_null(row)) return put<std::int32_t>(out, -1);
  put_with_length(out, 0, [&] { binary_ ? write_binary(row, out) : write_text(row, out); });
}

void ValueWriter::write_text(std::int64_t row, std::string& out) const {
  std::array<char, ColumnText::longest_scalar> room;
  const auto scalar = [&] {
    return std::string_view(room.data(), texts_.write_scalar(row, room.data()));
  };
  const auto moment = [&](auto value) {
    if (!is_infinite(value)) return put_moment_text(out, scalar());
    out += value > 0 ? "infinity" : "-infinity";
  };
  switch (texts_.type()) {
    case arrow::Type::STRING:
      out += texts_.bytes(row);
      return;
    case arrow::Type::BINARY:
      boost::algorithm::hex_lower(texts_.bytes(row), std::back_inserter(out += "\\x"));
      return;
    case arrow::Type::BOOL:
      out += scalar().front();
      return;
    case arrow::Type::FLOAT:
    case arrow::Type::DOUBLE: {
      const std::string_view text = scalar();
      out += text == "nan"    ? "NaN"
             : text == "inf"  ? "Infinity"
             : text == "-inf" ? "-Infinity"
                              : text;
      if (text.ends_with(".0")) out.resize(out.size() - 2);
      return;
    }
    case arrow::Type::DATE32:
      return moment(column_.GetValues<std::int32_t>(1)[row]);
    case arrow::Type::TIMESTAMP:
      return moment(column_.GetValues<std::int64_t>(1)[row]);
    case arrow::Type::INTERVAL_MONTH_DAY_NANO:
      return put_interval_text(out, column_.GetValues<Interval>(1)[row]);
    case arrow::Type::LIST:
      return write_array_text(row, out);
    default:
      out += scalar();
  }
}

void ValueWriter::write_array_text(std::int64_t row, std::string& out) const {
  out += '{';
  const auto [first, end] = texts_.elements(row);
  for (std::int64_t element = first; element < end; ++element) {
    if (element > first) out += ',';
    if (elements_->texts_.is_null(element)) {
      out += "NULL";
      continue;
    }
    std::string text;
    elements_->write_text(element, text);
    const bool needs_quotes = text.empty() ||
                              text.find_first_of("{},\"\\ \t\n\r\v\f") != std::string::npos ||
                              fold_case(text) == "null";
    if (needs_quotes) out += '"';
    for (const char c : text) (c == '"' || c == '\\' ? out += '\\' : out) += c;
    if (needs_quotes) out += '"';
  }
  out += '}';
}

void ValueWriter::write_binary(std::int64_t row, std::string& out) const {
  std::array<char, ColumnText::longest_scalar> room;
  switch (texts_.type()) {
    case arrow::Type::BOOL:
      texts_.write_scalar(row, room.data());
      return put<std::uint8_t>(out, room[0] == 't' ? 1 : 0);
    case arrow::Type::INT32:
    case arrow::Type::FLOAT:
      return put(out, column_.GetValues<std::uint32_t>(1)[row]);
    case arrow::Type::DECIMAL128:
      return put_numeric(out, {room.data(), texts_.write_scalar(row, room.data())});
    case arrow::Type::DATE32:
      return put_moment(out, column_.GetValues<std::int32_t>(1)[row], days_before_2000);
    case arrow::Type::TIMESTAMP:
      return put_moment(out, column_.GetValues<std::int64_t>(1)[row], micros_before_2000);
    case arrow::Type::INTERVAL_MONTH_DAY_NANO: {
      const Interval interval = column_.GetValues<Interval>(1)[row];
      put<std::int64_t>(out, interval.nanoseconds / 1000);
      put(out, interval.days);
      return put(out, interval.months);
    }
    case arrow::Type::STRING:
    case arrow::Type::BINARY: {
      if (oid_ != oid::uuid) return void(out += texts_.bytes(row));
      std::string digits(texts_.bytes(row));
      std::erase(digits, '-');
      return void(boost::algorithm::unhex(digits, std::back_inserter(out)));
    }
    case arrow::Type::LIST: {
      // Dimensions, a flag for NULLs that readers ignore, the elements' type, and the bounds.
      const auto [first, end] = texts_.elements(row);
      put<std::int32_t>(out, first < end ? 1 : 0);
      put<std::int32_t>(out, elements_->column_.MayHaveNulls() ? 1 : 0);
      put(out, elements_->oid_);
      if (first == end) return;
      put<std::uint32_t>(out, end - first);
      put<std::int32_t>(out, 1);
      for (std::int64_t element = first; element < end; ++element) elements_->write(element, out);
      return;
    }
    default:
      put(out, column_.GetValues<std::uint64_t>(1)[row]);
  }
}

}  // namespace hh::pg
