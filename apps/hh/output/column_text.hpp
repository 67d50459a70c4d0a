#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string_view>

namespace hh::cli {

// The values of one array as exact text. The array must outlive this.
class ColumnText {
 public:
  static constexpr std::size_t longest_scalar = 48;

  explicit ColumnText(const arrow::ArrayData& array);

  arrow::Type::type type() const { return type_; }
  bool has_bytes() const { return type_ == arrow::Type::STRING || type_ == arrow::Type::BINARY; }
  bool is_null(std::int64_t row) const { return valid_ != nullptr && !bit(valid_, row); }

  // For strings and binary values.
  std::string_view bytes(std::int64_t row) const {
    const auto* ends = at<std::int32_t>(row);
    return {heap_ + ends[0], static_cast<std::size_t>(ends[1] - ends[0])};
  }
  // For the other types. Needs `longest_scalar` bytes at `out`, and returns the text's end.
  char* write_scalar(std::int64_t row, char* out) const;

 private:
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
};

// Printable ASCII stays as it is; other bytes and the backslash become \xNN, as in DuckDB.
std::string binary_text(std::string_view bytes);

}  // namespace hh::cli
