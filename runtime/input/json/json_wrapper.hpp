// Web APIs wrap their rows in an object, as in {"count": 2, "data": [{...}, {...}]}. That could
// also be one row with a list in it, so the user chooses with --records.
#pragma once

#include <string>

#include "runtime/input/json/json_document.hpp"
#include "runtime/input/json/json_records.hpp"

namespace hh::json {

// The key of the longest array of objects in `object`, such as "result.items". Empty if none.
std::string wrapped_records_key(const Node& object);

// The error for a file that is one such object. Empty if its name says that each line is a row.
std::string wrapper_message(const Source& source, const std::string& key);

// Replaces each row of the block, which starts `at`, with the elements of its array `key`. With no
// key or ".", does nothing. Throws `invalid` if a row has no such array.
void unwrap_records(Block& block, const std::string& key, const Source& source, InputPosition at);

}  // namespace hh::json
