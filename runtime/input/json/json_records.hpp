// Finds the rows of a JSON file: one a line, one after another, or the elements of arrays.
#pragma once

#include <string_view>
#include <vector>

#include "runtime/input/input.hpp"
#include "runtime/input/source/source.hpp"

namespace hh::json {

enum class Framing : std::uint8_t { lines, sequence, array };

Framing detect_framing(Source& source);

struct Block {
  Bytes text;  // It ends where a row starts, or with the file.
  std::vector<std::string_view> rows;
};

// From the file's start or a row's: as many rows as fit in `size`, up to `most_rows`, but at least
// one if there is one. They are not checked. Throws `invalid` if what is between them is wrong.
Block read_block(Source& source, Framing framing, InputPosition at, std::size_t size,
                 std::size_t most_rows = SIZE_MAX);

}  // namespace hh::json
