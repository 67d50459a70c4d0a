// What users are told about the guesses.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/input/csv/columns.hpp"
#include "runtime/input/csv/sample.hpp"

namespace hh::csv {

// A note that many files share is given once.
std::vector<std::string> file_notes(std::span<const File> files);

std::vector<std::string> column_notes(const Columns& columns, std::span<const Decision> decisions,
                                      std::span<const Shapes> shapes,
                                      const Conventions& conventions);

// What looks like a spreadsheet's furniture, and what kept a column of numbers or dates as text.
std::vector<std::string> sample_notes(std::span<const Window> windows, std::span<const File> files,
                                      const FormatOfFile& format_of, const Columns& columns);

}  // namespace hh::csv
