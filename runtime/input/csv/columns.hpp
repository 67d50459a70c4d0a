// The input's columns, and which field of each file feeds each of them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hippos/input_options.hpp"
#include "runtime/input/csv/csv_file.hpp"
#include "runtime/input/csv/inference.hpp"
#include "runtime/input/matching.hpp"

namespace hh::csv {

struct Columns {
  std::vector<std::string> names;
  std::vector<ColumnRule> rules;
  std::vector<std::string> notes;
};

// Reads every file's head and sets its `field_of_column`. The columns are the target's, or else
// those of all files. With `keep_spare`, last fields that have no name are columns even if
// they seem to be blank.
Columns match_columns(std::span<File> files, const InputOptions& options, const Spelling& spelling,
                      const Target& target, bool keep_spare);

}  // namespace hh::csv
