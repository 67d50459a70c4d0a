// Finds the delimiters and line ends that are outside quotes, 64 bytes at a time.
//
// A quote opens a quoted field only at the field's start, so `5" nail` is plain text. LF and CR
// both end a record, and a run of them ends just one. Every text here starts at a record's start
// and is followed by a Buffer's padding.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/base/bytes.hpp"

namespace hh::csv {

struct Dialect {
  char delimiter = ',';
  bool quotes = true;
  bool padded = false;   // Spaces after a delimiter are not part of the field.
  bool escapes = false;  // PostgreSQL's. They hide no delimiter or line end, so splitting is alike.
};

enum class Instructions : std::uint8_t { portable, avx2 };
Instructions best_instructions();

constexpr bool is_line_end(char c) { return c == '\n' || c == '\r'; }

struct Separators {
  Buffer storage;
  std::span<std::uint32_t> ends;  // The offset just past each field.
  std::size_t records = 0;
  bool plain_quotes = true;  // Every quoted field is "text", with no other quote and nothing after.
};

// Stops soon after it has found `enough` fields.
Separators split(std::string_view text, Dialect dialect, Instructions with = best_instructions(),
                 std::size_t enough = SIZE_MAX);

// The size of the longest prefix that is whole records, whatever follows `text`. It may be 0.
std::size_t whole_records_size(std::string_view text, Dialect dialect,
                               Instructions with = best_instructions());

// Removes the first line, whatever its quotes. Returns false if its end is not in `text`.
bool drop_line(std::string_view& text);

// LF, CRLF, CRCRLF and a lone CR count once each, also inside quotes.
std::uint64_t count_line_ends(std::string_view text, Instructions with = best_instructions());

}  // namespace hh::csv
