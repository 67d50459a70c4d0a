#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hh {

// The values of one array as exact text. The array must outlive this.
class ColumnText {
 public:
  static constexpr std::size_t longest_scalar = 48;

  explicit ColumnText(const arrow::ArrayData& array) : ColumnText(array, 0) {}

  arrow::Type::type type() const { return type_; }
  bool has_bytes() const { return type_ == arrow::Type::STRING || type_ == arrow::Type::BINARY; }
  bool is_nested() const { return !children_.empty(); }
  bool is_null(std::int64_t row) const { return valid_ != nullptr && !bit(valid_, row); }

  // For strings and binary values.
  std::string_view bytes(std::int64_t row) const {
    const auto* ends = at<std::int32_t>(row);
    return {heap_ + ends[0], static_cast<std::size_t>(ends[1] - ends[0])};
  }
  // A struct's fields, whose rows are the struct's; a list's elements; or a map's struct of
  // entries.
  const std::vector<ColumnText>& children() const { return children_; }
  std::string_view name() const { return name_; }  // Of a child.
  // For lists and maps: the child's rows, from the first to the end.
  std::pair<std::int64_t, std::int64_t> elements(std::int64_t row) const {
    return {*at<std::int32_t>(row), *at<std::int32_t>(row + 1)};
  }
  // For the other types. Needs `longest_scalar` bytes at `out`, and returns the text's end.
  char* write_scalar(std::int64_t row, char* out) const;

 private:
  ColumnText(const arrow::ArrayData& array, std::int64_t first_row);

  template <class T>
  const T* at(std::int64_t row) const {
    return reinterpret_cast<const T*>(values_) + offset_ + row;
  }
  bool bit(const std::uint8_t* bits, std::int64_t row) const {
    return ((bits[(offset_ + row) / 8] >> ((offset_ + row) % 8)) & 1) != 0;
  }

  arrow::Type::type type_;
  std::int64_t offset_;
  const std::uint8_t* valid_;
  const std::uint8_t* values_;
  const char* heap_ = nullptr;
  int scale_ = 0;
  bool in_utc_ = false;
  std::string_view name_;
  std::vector<ColumnText> children_;
};

// Printable ASCII stays as it is; other bytes and the backslash become \xNN, as in DuckDB.
std::string binary_text(std::string_view bytes);

}  // namespace hh
