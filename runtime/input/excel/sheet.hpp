// A sheet of an .xlsx workbook is rewritten as CSV, so that it gets the same rules for titles,
// headers and types. Text cells are quoted and no others are; Spelling::typed_cells says so.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hippos/input_options.hpp"
#include "runtime/input/source/source.hpp"

namespace hh::xlsx {

struct Sheet {
  std::string name;
  std::vector<std::uint64_t> first_lines;  // Of each row, from 1. A cell may hold line ends.
  std::vector<std::string> notes;
};

// Replaces the workbook in `source` by the CSV of the sheet that `options` choose. Throws
// `invalid`.
Sheet convert_to_csv(Source& source, const InputOptions& options, Spool& spool);

}  // namespace hh::xlsx
