// What a workbook's stored numbers and texts stand for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hh::xlsx {

// A date is stored as a number of days, so only its cell's format tells it from other numbers.
struct NumberFormat {
  bool date = false;
  bool time = false;
  bool elapsed = false;           // Such as [h]:mm, which goes past 24 hours.
  std::uint8_t least_digits = 0;  // 5 for 00000, which shows the zeros of a postal code.
};

NumberFormat built_in_format(std::uint32_t id);
NumberFormat custom_format(std::string_view code);

// A number cell as text: 12, 2.5, 00501, 2024-01-31, 2024-01-31 08:26:00 or 08:26:00.
// Nothing if `stored` is no number.
std::optional<std::string> number_text(std::string_view stored, NumberFormat format,
                                       bool days_from_1904);

// Decodes _x000D_ and the like, which stand for characters that XML cannot hold.
void append_unescaped(std::string& out, std::string_view text);

}  // namespace hh::xlsx
