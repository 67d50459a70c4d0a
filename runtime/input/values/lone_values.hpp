// Texts from JSON, Parquet and Arrow that have to become another type. CSV's rules apply, but each
// is read by itself, so one that a CSV column would settle, such as 01/02/2024, needs a flag.
#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <string>
#include <string_view>

#include "hippos/input_options.hpp"
#include "runtime/input/format.hpp"
#include "runtime/input/target.hpp"

namespace hh {

struct ValueRules {
  std::string column;  // For messages.
  ColumnRule rule;
  csv::Spelling spelling;
  std::optional<char> decimal_mark;

  bool appending() const { return !rule.appended_to.empty(); }
  std::string_view new_field_advice() const { return rule.strict ? "; --add-columns adds it" : ""; }
};

ValueRules value_rules(const InputOptions& options, std::string column, ColumnRule rule);

enum class TextOrigin : std::uint8_t {
  text,    // Written by anyone.
  number,  // Written by a program, with a decimal point.
  key,     // Of a map, and so never NULL.
};

// Appends one value to a builder of to_arrow(type), which is not nested. If it does not fit, that
// is some value other than NULL, and the cause and remedy are returned.
std::optional<std::string> append_lone_value(arrow::ArrayBuilder& builder, const Type& type,
                                             std::string_view text, TextOrigin origin,
                                             const ValueRules& rules);

}  // namespace hh
