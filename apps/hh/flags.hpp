#pragma once

#include <CLI/CLI.hpp>
#include <functional>

#include "apps/hh/flag_values.hpp"

namespace hh::cli {

constexpr const char* row_formats = "table|csv|spreadsheet|jsonl|parquet|arrow";
constexpr const char* row_formats_help =
    "By default as FILE ends; else table on a terminal and csv elsewhere";

enum class Repeats : std::uint8_t { no, yes };

// A flag with one value, which `take` gets as typed. `placeholder` stands for it in the help.
inline CLI::Option* add_value_flag(CLI::App& command, const std::string& flag,
                                   const std::string& placeholder, const std::string& help,
                                   std::function<void(FlagValue)> take,
                                   Repeats repeats = Repeats::no) {
  const auto take_each = [flag, take = std::move(take)](const CLI::results_t& texts) {
    for (const auto& text : texts) take({flag, text});
    return true;
  };
  auto* option = command.add_option(flag, CLI::callback_t(take_each), help)->type_name(placeholder);
  return repeats == Repeats::yes ? option->take_all() : option;
}

inline void add_json_flag(CLI::App& command, bool& json) {
  command.add_flag_callback("--json", [&json] { json = true; }, "Print JSON");
}

// `take` gets the version.
inline void add_if_version_flag(CLI::App& command, std::function<void(std::uint64_t)> take) {
  add_value_flag(command, "--if-version", "N",
                 "Fail unless the table is at this version; 0 is no table",
                 [take = std::move(take)](FlagValue value) { take(value.number(0, INT64_MAX)); });
}

inline void add_text_argument(CLI::App& command, const std::string& name, const std::string& help,
                              std::string& text) {
  add_value_flag(command, name, "", help, [&text](FlagValue value) {
    text = value.text;
  })->required();
}

// One or more, which must be the last of a command's arguments.
inline void add_list_argument(CLI::App& command, const std::string& name, const std::string& help,
                              std::function<void(FlagValue)> take) {
  add_value_flag(command, name, "", help, std::move(take), Repeats::yes)
      ->expected(1, -1)
      ->allow_extra_args()
      ->required();
}

inline void add_table_argument(CLI::App& command, std::string& table) {
  add_text_argument(command, "TABLE", "project.table, or a table in --project", table);
}

}  // namespace hh::cli
