// Guesses from a file's first records: the delimiter, where the table starts, and if it has a
// header.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/input/format.hpp"
#include "runtime/input/names.hpp"

namespace hh::csv {

constexpr std::size_t records_for_guessing = 64;

struct Record {
  std::string_view text;
  std::vector<std::string_view> fields;  // As written. At most max_fields + 1 are kept.
};

struct Top {
  Dialect dialect;
  std::vector<Record> records;  // From the table's first.
  std::vector<Record> titles;
};

struct TopHints {
  std::optional<char> delimiter;
  bool quotes = true;
  bool escapes = false;
  bool may_have_titles = true;
  const Spelling& spelling;
  const NameIndex& expected;
};

// If `text` is not `whole`, its last record is left out. There may be no records.
Top guess_top(std::string_view text, bool whole, const TopHints& hints);

bool starts_with_header(const Top& top, const TopHints& hints);

}  // namespace hh::csv
