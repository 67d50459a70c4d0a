// Looks at a chunk's values without keeping them: for inference, and to explain a bad chunk.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runtime/input/csv/grid.hpp"

namespace hh::csv {

bool is_valid_utf8(std::string_view text);  // Vectorised, for whole chunks.

// `written` is a field of a Grid.
Shapes written_shapes(std::string_view written, const Format& format, std::string& scratch);

// By column. A text column is looked at only if watched, and only until it proves to be text.
std::vector<Shapes> survey(const Grid& grid, const Format& format);

// The first problem that no other choice of types could cure.
std::optional<Problem> first_flaw(const Grid& grid, const Format& format);

// The first problem of any kind.
std::optional<Problem> first_problem(const Grid& grid, const Format& format);

}  // namespace hh::csv
