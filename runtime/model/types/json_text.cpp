#include "runtime/model/types/json_text.hpp"

#include <fmt/core.h>

#include <array>

namespace hh {
namespace {

void put_json_control(char c, TextBuffer& out) {
  const std::size_t named = std::string_view("\b\f\n\r\t").find(c);
  if (named == std::string_view::npos) return out.put(fmt::format("\\u{:04X}", int{c}));
  out.put('\\');
  out.put("bfnrt"[named]);
}

// JSON has no numbers for these, and null would lose them.
void put_json_float(const ColumnText& column, std::int64_t row, TextBuffer& out) {
  std::array<char, ColumnText::longest_scalar> space;
  std::string_view text(space.data(), column.write_scalar(row, space.data()));
  if (text == "nan") text = R"("NaN")";
  if (text == "inf") text = R"("Infinity")";
  if (text == "-inf") text = R"("-Infinity")";
  out.put(text);
}

void put_json_struct(const ColumnText& column, std::int64_t row, TextBuffer& out) {
  char before = '{';
  for (const ColumnText& field : column.children()) {
    out.put(std::exchange(before, ','));
    put_json_string(field.name(), out);
    out.put(':');
    put_json(field, row, out);
  }
  out.put('}');
}

void put_json_list(const ColumnText& column, std::int64_t row, TextBuffer& out) {
  const auto [first, end] = column.elements(row);
  out.put('[');
  for (std::int64_t i = first; i < end; ++i) {
    if (i > first) out.put(',');
    put_json(column.children()[0], i, out);
  }
  out.put(']');
}

// JSON's keys are strings, so any other key becomes its text.
void put_json_map(const ColumnText& column, std::int64_t row, TextBuffer& out) {
  const auto [first, end] = column.elements(row);
  const auto& entries = column.children()[0].children();
  ValueText key;
  out.put('{');
  for (std::int64_t i = first; i < end; ++i) {
    if (i > first) out.put(',');
    put_json_string(key.of(entries[0], i), out);
    out.put(':');
    put_json(entries[1], i, out);
  }
  out.put('}');
}

}  // namespace

void put_json_string(std::string_view text, TextBuffer& out) {
  out.put('"');
  for (const char c : text) {
    if (c == '"' || c == '\\') out.put('\\');
    if (static_cast<unsigned char>(c) >= ' ') {
      out.put(c);
    } else {
      put_json_control(c, out);
    }
  }
  out.put('"');
}

void put_json(const ColumnText& column, std::int64_t row, TextBuffer& out) {
  if (column.is_null(row)) return out.put("null");
  switch (column.type()) {
    case arrow::Type::STRING:
      return put_json_string(column.bytes(row), out);
    case arrow::Type::BINARY:
      return put_json_string(binary_text(column.bytes(row)), out);
    case arrow::Type::DATE32:
    case arrow::Type::TIME64:
    case arrow::Type::TIMESTAMP:
      out.put('"');
      out.put_scalar(column, row);
      return out.put('"');
    case arrow::Type::FLOAT:
    case arrow::Type::DOUBLE:
      return put_json_float(column, row, out);
    case arrow::Type::LIST:
      return put_json_list(column, row, out);
    case arrow::Type::STRUCT:
      return put_json_struct(column, row, out);
    case arrow::Type::MAP:
      return put_json_map(column, row, out);
    default:
      return out.put_scalar(column, row);
  }
}

std::string_view ValueText::of(const ColumnText& column, std::int64_t row) {
  if (column.type() == arrow::Type::STRING) return column.bytes(row);
  if (column.type() == arrow::Type::BINARY) return text_ = binary_text(column.bytes(row));
  text_.clear();
  if (column.is_nested()) {
    put_json(column, row, buffer_);
  } else {
    buffer_.put_scalar(column, row);
  }
  buffer_.flush();
  return text_;
}

}  // namespace hh
