// Numbers in every spelling: 1234.5, 1,234.5, 1.234,5, 1e3, nan. `mark` is the decimal mark.
#pragma once

#include <optional>
#include <string_view>

#include "runtime/input/values/shapes.hpp"
#include "runtime/model/types/type.hpp"

namespace hh::csv {

constexpr std::uint64_t largest_exact_float = std::uint64_t{1} << 53;
constexpr std::size_t sure_float_digits = 15;  // A float64 keeps any number with no more.

Shapes number_shapes(std::string_view text);  // 0 if it is no number.

// The number times 10^scale, if that is whole and has at most `digits` digits.
std::optional<Int128> parse_scaled(std::string_view text, char mark, int digits, int scale);

// Correctly rounded. Nothing if the number is too large or too small for the type.
std::optional<double> parse_float64(std::string_view text, char mark);
std::optional<float> parse_float32(std::string_view text, char mark);

}  // namespace hh::csv
