// schema/input.capnp as values: how to read a chunk, and what was found in it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/base/message.hpp"
#include "runtime/input/csv/splitter.hpp"
#include "runtime/input/values/shapes.hpp"
#include "runtime/model/types/schema.hpp"
#include "schema/input.capnp.h"

namespace hh::csv {

constexpr std::size_t max_record_bytes = 64 * mib;
constexpr std::size_t max_fields = max_columns + 1;  // A line may end with a delimiter.
constexpr std::size_t max_null_texts = 64;
constexpr std::uint16_t absent_field = UINT16_MAX;  // Of a column that a file lacks, and so NULL.

// How one column's values are read.
struct Reading {
  Type type;
  char decimal_mark = '.';
  bool month_first = false;
  bool strict = true;  // Refuses numbers that would lose something, such as 00501.

  bool operator==(const Reading&) const = default;
};

// How the values of all columns are written.
struct Spelling {
  std::vector<std::string> nulls;
  std::string date_pattern;
  // The text is made from a sheet: a quoted number is text, and any other has a decimal point.
  bool typed_cells = false;
};

struct ColumnFormat {
  std::uint32_t field = 0;
  Reading reading;
  bool watch = false;  // A text column that may yet get another type.
};

struct Format {
  Dialect dialect;
  std::uint32_t fields = 0;
  std::vector<ColumnFormat> columns;
  Spelling spelling;
  std::string header;            // A record equal to this is refused.
  bool blank_rows = false;       // A blank line is a row with a NULL. Only with one field.
  bool skip_empty_rows = false;  // A record that has only delimiters is no row.
};

using Cause = schema::ChunkReport::Cause;

struct Problem {
  Cause cause{};
  std::uint64_t line = 0;   // Line ends in the chunk before the problem.
  std::uint32_t field = 0;  // For fieldCount, how many the record has.
  std::string value;
  Shapes shapes = 0;
  std::size_t offset = 0;  // In the chunk. It does not travel.
};

struct Findings {
  std::vector<Shapes> shapes;  // By column.
  std::uint64_t blank_lines = 0;
  std::optional<Problem> problem;
};

bool can_delimit(char c);

Message<schema::ChunkFormat> encode(const Format& format);
Message<schema::ChunkReport> encode(const Findings& findings);

// Both throw if the message is malformed or does not fit the columns.
Format decode(schema::ChunkFormat::Reader in, const Schema& table);
Findings decode(schema::ChunkReport::Reader in, std::size_t columns);

}  // namespace hh::csv
