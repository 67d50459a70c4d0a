#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hippos/input_options.hpp"
#include "runtime/input/head.hpp"
#include "runtime/input/source.hpp"

namespace hh::csv {

// One file of the input, as UTF-8 that is cut at record ends.
class File {
 public:
  File(std::string path, const InputOptions& options, Spool& spool);

  // For when text that is not UTF-8 has turned up. If true, the head must be read again.
  bool try_windows_1252(Spool& spool);

  // At least one whole record, and as many as fit in `size`. `lines` precede `offset`.
  Bytes read_records(std::uint64_t offset, std::uint64_t lines, std::size_t size);

  std::uint64_t data_bytes() const { return source.size() - head.data_offset; }

  Source source;
  std::string encoding;  // Empty while UTF-8 is only assumed.
  Head head;
  std::vector<std::uint16_t> field_of_column;
};

}  // namespace hh::csv
