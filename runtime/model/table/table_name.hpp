#pragma once

#include <string>
#include <string_view>

namespace hh {

constexpr std::string_view default_project = "default";

// Throws `invalid` unless it could be a table's or project's name. `kind` is what it is to name.
void check_name(std::string_view name, std::string_view kind);

// The form that a new name is stored in, so that two cannot look alike: NFC, with no invisible
// character, and only single plain spaces, between other characters.
std::string clean_name(std::string_view name);

// Names keep their case but are matched without regard to ASCII case, as in SQL.
struct TableName {
  std::string project;
  std::string table;

  // Takes "project.table", or "table" within `project`; if that is empty, within `default`.
  static TableName parse(std::string_view text, std::string_view project = "");

  std::string full() const { return project + "." + table; }
  // The table that has a project's files. No other's name has a dot.
  static TableName of_files(std::string project) { return {std::move(project), ".files"}; }
  bool holds_files() const { return table == ".files"; }
  void check_not_of_files() const;  // Throws `invalid`.

  bool matches(const TableName& other) const;
};

}  // namespace hh
