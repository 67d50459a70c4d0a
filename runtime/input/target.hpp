// The table that an input is published to, and what follows for each of the input's columns.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/model/table/notation.hpp"
#include "runtime/model/types/schema.hpp"

namespace hh {

struct Target {
  std::optional<Schema> table;  // None for a new one.
  bool add_columns = false;     // Columns that `table` lacks follow its own, and so do fields.
  bool overwrite = false;       // Types may change, and without `add_columns` so may the columns.
  std::string name = "TABLE";   // For the commands that messages advise. Empty for none.
  std::vector<ColumnId> keys;
  Notation notation;
  std::set<std::string> outgrown;  // Columns whose type in `table` has proved not to fit.

  bool takes_new_columns() const { return !table || add_columns || overwrite; }
  bool replaces_columns() const { return table && overwrite && !add_columns; }
};

struct ColumnRule {
  std::optional<Type> type;  // From the table or the user.
  bool strict = true;        // False if --types names the column.
  bool provisional = false;  // A value that does not fit `type` is no error, but throws Outgrown.
  std::string appended_to;   // The table, if `type` is its own and this publish cannot change it.
  bool is_key = false;
};

// From a reader to its Input, which matches it again with the column in Target::outgrown.
struct Outgrown {
  std::string column;
};

}  // namespace hh
