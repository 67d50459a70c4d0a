// Values as JSON: for JSON Lines, and for lists, structs and maps in the other text formats.
#pragma once

#include <string>
#include <string_view>

#include "runtime/model/types/text_buffer.hpp"

namespace hh {

void put_json_string(std::string_view text, TextBuffer& out);
void put_json(const ColumnText& column, std::int64_t row, TextBuffer& out);

// The text of any value that is not NULL: a string as it is, binary_text(), or JSON if nested.
class ValueText {
 public:
  ValueText() = default;
  ValueText(const ValueText&) = delete;
  ValueText& operator=(const ValueText&) = delete;

  std::string_view of(const ColumnText& column, std::int64_t row);  // Valid until the next call.

 private:
  std::string text_;
  TextBuffer buffer_{[this](std::string_view piece) { text_ += piece; }, 256};
};

}  // namespace hh
