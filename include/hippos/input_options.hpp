#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace hh {

// How to read input files. What is left unset is detected.
struct InputOptions {
  std::vector<std::pair<std::string, std::string>> types;  // Column name and type name.
  bool all_text = false;
  std::optional<char> delimiter;
  bool no_quotes = false;                 // --no-quotes: a double quote is ordinary text.
  std::optional<std::size_t> skip_lines;  // --skip-lines N: the lines above the table.
  bool skip_blank_lines = false;          // Else, with one column, each is a NULL.
  bool header = false;                    // --header: the first row holds names, even numbers.
  bool no_header = false;
  std::vector<std::string> columns;  // Names for the input's columns, in order.
  std::string encoding;              // Such as "utf-16".
  std::string date_format;           // Such as "%d/%m/%Y".
  std::optional<char> decimal_mark;  // --decimal-mark C: '.' or ','.
  std::vector<std::string> nulls;    // Texts that mean NULL in every column.
  std::string rejects;  // A file for the rows that cannot be read, which are then no error.
  std::size_t chunk_size = std::size_t{2} << 20;  // Bytes sent to a node at a time.
  std::string escapes;  // What a backslash means in CSV: "spark", "postgres" or "none".
  std::string records;  // The key of the JSON array that holds the rows, such as "result.items".
  std::string sheet;    // Of an .xlsx workbook. One with a single sheet needs none.
};

}  // namespace hh
