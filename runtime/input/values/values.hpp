// What one field means. This is the definition; plain_values.hpp only takes short cuts.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runtime/input/format.hpp"

namespace hh::csv {

std::string_view trim(std::string_view text);  // Spaces, tabs and no-break spaces.

// What follows a backslash in PostgreSQL's text format, and what the two stand for.
constexpr std::string_view escape_letters = "\\nrtbfv";
constexpr std::string_view escaped_characters = "\\\n\r\t\b\f\v";

struct Field {
  std::string_view text;
  bool quoted = false;
  std::optional<Cause> fault;  // Its quotes are broken; `text` is then as written.
};

// The result points into `written` or `scratch`.
Field unquote(std::string_view written, Dialect dialect, std::string& scratch);

// NULL whatever the column's type.
bool is_null(const Field& field, const Spelling& spelling);

Shapes shapes_of(const Field& field, const Spelling& spelling);  // 0 if it is NULL or blank.

// Not for string, binary or nested types; `shapes` are the field's. Nothing if it does not fit.
std::optional<Value> parse_value(const Field& field, Shapes shapes, const Reading& reading,
                                 const Spelling& spelling);

}  // namespace hh::csv
