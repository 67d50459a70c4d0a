// What users are told about the guesses.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/input/columns.hpp"

namespace hh::csv {

// A note that many files share is given once.
std::vector<std::string> file_notes(std::span<const File> files, const InputOptions& options);

std::vector<std::string> column_notes(const Columns& columns, std::span<const Decision> decisions,
                                      std::span<const Shapes> shapes,
                                      const Conventions& conventions);

}  // namespace hh::csv
