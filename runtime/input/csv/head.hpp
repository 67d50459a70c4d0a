// What the top of a file shows: its dialect, its title lines and its header.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hippos/input_options.hpp"
#include "runtime/input/format.hpp"
#include "runtime/input/names.hpp"
#include "runtime/input/source/input_file.hpp"

namespace hh::csv {

struct CsvHead {
  Dialect dialect;
  std::uint32_t fields = 0;
  std::uint32_t spare_fields = 0;       // The last ones, which have no name and, so far, no value.
  bool blank_rows = false;              // As in Format.
  bool skip_empty_rows = false;         // As in Format.
  std::vector<std::string> names;       // As written; none if there is no header.
  std::string header;                   // The whole record, unless it is long.
  std::uint64_t first_line = 1;         // Of the header, or else of the first row.
  std::uint64_t second_table_line = 0;  // Where rows of another width follow a blank line, or 0.
  std::uint64_t data_offset = 0;
  std::uint64_t lines_before_data = 0;
  std::vector<std::string> notes;
};

// `expected` are the names that a header should have, if any are known.
CsvHead read_head(InputFile& file, InputOptions options, const Spelling& spelling,
                  const NameIndex& expected);

}  // namespace hh::csv
