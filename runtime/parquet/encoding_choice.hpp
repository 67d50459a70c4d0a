#pragma once

#include <cstdint>
#include <optional>

#include "runtime/parquet/dictionary.hpp"
#include "runtime/parquet/page_encoding.hpp"

namespace hh {

// How one column of one block is stored.
struct EncodingChoice {
  PageEncoding encoding = PageEncoding::plain;
  std::optional<Dictionary> dictionary;
  std::uint32_t page_rows = 0;  // A power of two, at least 8: a page's validity starts on a byte.
};

// `is_leaf`: of a nested column.
EncodingChoice choose_encoding(const ColumnValues& column, bool is_leaf);

}  // namespace hh
