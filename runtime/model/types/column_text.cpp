#include "runtime/model/types/column_text.hpp"

#include <arrow/array/data.h>
#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

#include "runtime/base/error.hpp"
#include "runtime/base/little_endian.hpp"
#include "runtime/model/types/type.hpp"

namespace hh {
namespace {

char* put_text(std::string_view text, char* out) { return out + text.copy(out, text.size()); }

template <class Number>
char* put_number(Number value, char* out) {
  return fmt::format_to(out, FMT_COMPILE("{}"), value);
}

char* put_digits(std::uint64_t value, int count, char* out) {
  for (int i = count - 1; i >= 0; --i, value /= 10) out[i] = static_cast<char>('0' + value % 10);
  return out + count;
}

// The shortest text that reads back as the same value, and as a float rather than an integer.
template <class Float>
char* put_float(Float value, char* out) {
  if (std::isnan(value)) return put_text("nan", out);
  char* end = put_number(value, out);
  const bool whole = std::all_of(out, end, [](char c) { return c != '.' && c <= '9'; });
  return whole ? put_text(".0", end) : end;
}

char* put_decimal(const void* stored, int scale, char* out) {
  const auto value = load_as<Int128>(stored);
  std::array<char, ColumnText::longest_scalar> text;
  const auto narrow = static_cast<std::int64_t>(value);
  const char* end =
      narrow == value ? put_number(narrow, text.data()) : put_number(value, text.data());
  const char* digits = text.data() + (value < 0 ? 1 : 0);
  if (value < 0) *out++ = '-';
  const char* point = end - std::min<std::ptrdiff_t>(scale, end - digits);
  out = point == digits ? put_text("0", out) : std::copy(digits, point, out);
  if (scale == 0) return out;
  *out++ = '.';
  return std::copy(point, end, std::fill_n(out, scale - (end - point), '0'));
}

// Splits `value` into whole `unit`s, rounded down, and what is left.
std::pair<std::int64_t, std::int64_t> floor_divide(std::int64_t value, std::int64_t unit) {
  const std::int64_t rest = value % unit;
  return rest < 0 ? std::pair(value / unit - 1, rest + unit) : std::pair(value / unit, rest);
}

// std::chrono's years end at 32,767, so whole 400-year cycles, which all look alike, are set aside.
char* put_date(std::int64_t days, char* out) {
  const auto [cycles, day] = floor_divide(days, 146'097);
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(day))};
  const std::int64_t year = static_cast<int>(date.year()) + 400 * cycles;
  out = year >= 0 && year <= 9999 ? put_digits(static_cast<std::uint64_t>(year), 4, out)
                                  : fmt::format_to(out, "{:+05}", year);
  out = put_digits(static_cast<unsigned>(date.month()), 2, put_text("-", out));
  return put_digits(static_cast<unsigned>(date.day()), 2, put_text("-", out));
}

char* put_time(std::int64_t microseconds, char* out) {
  const auto seconds = static_cast<std::uint64_t>(microseconds / 1'000'000);
  const auto fraction = static_cast<std::uint64_t>(microseconds % 1'000'000);
  out = put_digits(seconds / 3600, 2, out);
  out = put_digits(seconds / 60 % 60, 2, put_text(":", out));
  out = put_digits(seconds % 60, 2, put_text(":", out));
  return fraction == 0 ? out : put_digits(fraction, 6, put_text(".", out));
}

char* put_timestamp(std::int64_t microseconds, bool in_utc, char* out) {
  const auto [days, rest] = floor_divide(microseconds, 86'400'000'000);
  out = put_time(rest, put_text("T", put_date(days, out)));
  return in_utc ? put_text("Z", out) : out;
}

}  // namespace

ColumnText::ColumnText(const arrow::ArrayData& array, std::int64_t first_row)
    : type_(array.type->id()),
      offset_(array.offset + first_row),
      valid_(array.MayHaveNulls() ? array.GetValues<std::uint8_t>(0, 0) : nullptr),
      values_(type_ == arrow::Type::STRUCT ? nullptr : array.GetValues<std::uint8_t>(1, 0)) {
  for (int i = 0; i < array.type->num_fields(); ++i) {
    children_.push_back({*array.child_data[i], type_ == arrow::Type::STRUCT ? offset_ : 0});
    children_.back().name_ = array.type->field(i)->name();
  }
  if (has_bytes()) heap_ = array.GetValues<char>(2, 0);
  if (type_ == arrow::Type::DECIMAL128) {
    scale_ = static_cast<const arrow::DecimalType&>(*array.type).scale();
  }
  if (type_ == arrow::Type::TIMESTAMP) {
    in_utc_ = !static_cast<const arrow::TimestampType&>(*array.type).timezone().empty();
  }
}

char* ColumnText::write_scalar(std::int64_t row, char* out) const {
  switch (type_) {
    case arrow::Type::BOOL:
      return put_text(bit(values_, row) ? "true" : "false", out);
    case arrow::Type::INT32:
      return put_number(*at<std::int32_t>(row), out);
    case arrow::Type::INT64:
      return put_number(*at<std::int64_t>(row), out);
    case arrow::Type::FLOAT:
      return put_float(*at<float>(row), out);
    case arrow::Type::DOUBLE:
      return put_float(*at<double>(row), out);
    case arrow::Type::DECIMAL128:
      return put_decimal(at<std::array<char, sizeof(Int128)>>(row), scale_, out);
    case arrow::Type::DATE32:
      return put_date(*at<std::int32_t>(row), out);
    case arrow::Type::TIME64:
      return put_time(*at<std::int64_t>(row), out);
    case arrow::Type::TIMESTAMP:
      return put_timestamp(*at<std::int64_t>(row), in_utc_, out);
    default:
      fail(Code::unsupported, "a column's type has no text form; use --format parquet or arrow");
  }
}

std::string binary_text(std::string_view bytes) {
  std::string text;
  for (const char c : bytes) {
    if (c >= ' ' && c < '\x7f' && c != '\\') {
      text += c;
    } else {
      text += fmt::format("\\x{:02X}", static_cast<unsigned char>(c));
    }
  }
  return text;
}

}  // namespace hh
