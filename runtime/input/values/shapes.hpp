// What a value looks like, whatever type its column has. A column's evidence is the union of its
// values' shapes, so reports can be merged in any order, and twice. The bits travel in ChunkReport.
#pragma once

#include <cstdint>

namespace hh::csv {

using Shapes = std::uint32_t;

namespace shape {

constexpr Shapes text = 1U << 0;       // None of the others.
constexpr Shapes null_word = 1U << 1;  // NA, NULL: NULL unless the column is text.
constexpr Shapes boolean = 1U << 2;

constexpr Shapes number = 1U << 3;          // Reads the same with either decimal mark: 12, 1e3.
constexpr Shapes point_number = 1U << 4;    // 2.5 or 1,234.5
constexpr Shapes comma_number = 1U << 5;    // 2,5 or 1.234,5
constexpr Shapes point_or_group = 1U << 6;  // 1.234
constexpr Shapes comma_or_group = 1U << 7;  // 1,234
constexpr Shapes dotted = 1U << 8;          // 192.168.100.200: a number only beside decimal commas.
constexpr Shapes fraction = 1U << 9;        // Not written as a whole number.
constexpr Shapes beyond_float = 1U << 10;   // Its whole part is over 2^53.
constexpr Shapes beyond_integer = 1U << 11;  // Its whole part does not fit in 64 bits.
constexpr Shapes code = 1U << 12;            // 00501 or +4930123

constexpr Shapes date = 1U << 13;            // Reads only one way: 2024-01-31, 1 Feb 2024.
constexpr Shapes day_first = 1U << 14;       // 31/01/2024
constexpr Shapes month_first = 1U << 15;     // 01/31/2024
constexpr Shapes any_order = 1U << 16;       // 01/02/2024
constexpr Shapes number_or_date = 1U << 17;  // 20240131, if --date-format says so.
constexpr Shapes time = 1U << 18;
constexpr Shapes zone = 1U << 19;
constexpr Shapes no_zone = 1U << 20;
constexpr Shapes code_or_date = 1U << 21;  // 01022024, if --date-format says so.

constexpr Shapes rounded = 1U << 22;      // 99999999999999.99: a float64 would change a digit.
constexpr Shapes time_of_day = 1U << 23;  // 08:26:00, if a sheet's cell is formatted as a time.

constexpr Shapes numbers =
    number | point_number | comma_number | point_or_group | comma_or_group | dotted;
constexpr Shapes dates = date | day_first | month_first | any_order;
constexpr Shapes typed = boolean | numbers | dates | number_or_date | time_of_day;

}  // namespace shape

constexpr bool has(Shapes shapes, Shapes any_of) { return (shapes & any_of) != 0; }

// True if no further value can make the column anything but text.
constexpr bool proves_text(Shapes shapes) {
  const int families = static_cast<int>(has(shapes, shape::boolean)) +
                       static_cast<int>(has(shapes, shape::numbers)) +
                       static_cast<int>(has(shapes, shape::dates)) +
                       static_cast<int>(has(shapes, shape::time_of_day));
  return families > 1 || has(shapes, shape::text | shape::code | shape::beyond_integer) ||
         (has(shapes, shape::numbers) && has(shapes, shape::code_or_date));
}

}  // namespace hh::csv
