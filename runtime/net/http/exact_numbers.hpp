#pragma once

#include <string_view>

namespace hh::http {

// Throws `invalid` if the JSON has a whole number that parsing would round, such as a 25-digit id.
void check_exact_numbers(std::string_view json);

}  // namespace hh::http
