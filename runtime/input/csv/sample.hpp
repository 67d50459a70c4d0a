#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "runtime/input/csv/csv_file.hpp"
#include "runtime/input/input.hpp"

namespace hh::csv {

// An input up to this size is its own sample.
constexpr std::size_t whole_sample_bytes = 4 * mib;

struct Window {
  std::size_t file = 0;
  Bytes text;
  // If so, it surely starts at a record. Others may start inside quotes and only look like rows.
  bool at_top = false;
};

using FormatOfFile = std::function<Format(const File&)>;

// Runs of whole records, evenly spaced from the first row to the last. With `sifting`, the bad
// records at a file's top are left out.
std::vector<Window> take_windows(std::span<File> files, const FormatOfFile& format_of,
                                 bool sifting);

// A value that does not fit its column is NULL here; its chunk will report it.
Batch parse_windows(std::span<const Window> windows, std::span<const File> files,
                    const FormatOfFile& format_of, const Schema& schema);

}  // namespace hh::csv
