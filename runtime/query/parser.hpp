#pragma once

#include <string_view>

#include "runtime/query/condition.hpp"

namespace hh {

constexpr std::size_t max_filter_size = std::size_t{1} << 20;
constexpr std::size_t max_filter_depth = 200;  // Of parentheses.

// docs/reference/filters.md has the grammar. Blank text is TRUE. Throws `invalid`.
Condition parse_filter(std::string_view filter, const Schema& schema);

}  // namespace hh
