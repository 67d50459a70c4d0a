#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/input/csv/head.hpp"
#include "runtime/input/input.hpp"
#include "runtime/input/source/input_file.hpp"

namespace hh::csv {

// One file of the input, as UTF-8 that is cut at record ends.
class File {
 public:
  explicit File(InputFile& file) : input(file), source(file.source) {}

  // At least one whole record, and as many as fit in `size`. `lines` precede `offset`.
  Bytes read_records(std::uint64_t offset, std::uint64_t lines, std::size_t size);
  std::optional<Bytes> try_read_records(std::uint64_t offset, std::size_t size);
  [[noreturn]] void refuse_long_record(std::uint64_t lines) const;

  std::uint64_t data_bytes() const { return source.size() - head.data_offset; }

  InputFile& input;
  Source& source;
  CsvHead head;
  std::vector<std::uint16_t> field_of_column;
  bool may_escape_quotes = false;  // With backslashes. True until the file has been checked.
  bool escaped_quotes = false;     // It did, and the source now has "" in their place.
};

inline void advance(InputPosition& at, const Bytes& text) {
  at.offset += text.size();
  at.line += count_line_ends(text.view());
}

}  // namespace hh::csv
