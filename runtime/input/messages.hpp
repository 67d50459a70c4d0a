// What users are told about bad input: the cause, then the remedy.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "runtime/input/format.hpp"
#include "runtime/input/target.hpp"

namespace hh::csv {

std::string long_record_message();
std::string quote_message(Cause cause, std::string_view written);
std::string second_table_message(const Problem& problem, std::uint32_t fields,
                                 std::uint64_t lines_above);
std::string not_utf8_message(std::string_view value);

std::string misfit_message(const Problem& problem, const Reading& reading, std::string_view column,
                           const ColumnRule& rule);

// What ends an error that --rejects would avoid.
std::string_view rejects_advice(Cause cause = Cause::MISFIT);

// What follows the file and line. `names` and `rules` go with the format's columns.
std::string problem_message(const Problem& problem, const Format& format,
                            const std::vector<std::string>& names,
                            std::span<const ColumnRule> rules);

// For a value, such as 01/02/2024 or 1.234, that the rest of the input does not settle.
std::string ambiguity_message(std::string_view value, Shapes shapes,
                              std::string_view despite = ", and no row settles it");

}  // namespace hh::csv
