// Finds the rows of a JSON file: one a line, one after another, or the elements of arrays.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/input/input.hpp"
#include "runtime/input/json/json_document.hpp"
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

// Web APIs wrap their rows in an object, as in {"count": 2, "data": [{...}, {...}]}. That could
// also be one row with a list in it, so the user chooses with --records.
// The key of the longest array of objects in `object`, such as "result.items". Empty if none.
std::string wrapped_records_key(const Node& object);

// The error for a file that is one such object. Empty if its name says that each line is a row.
std::string wrapper_message(const Source& source, const std::string& key);

// Replaces each row of the block, which starts `at`, with the elements of its array `key`. With no
// key or ".", does nothing. Throws `invalid` if a row has no such array.
void unwrap_records(Block& block, const std::string& key, const Source& source, InputPosition at);

}  // namespace hh::json
