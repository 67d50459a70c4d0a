// Character sets. Text that is not UTF-8 is converted once, into the spool, before it is cut.
#pragma once

#include <string>
#include <string_view>

#include "runtime/input/source/source.hpp"

namespace hh {

constexpr std::string_view utf8_byte_order_mark = "\ufeff";

// By the byte-order mark, or else `named`, the user's choice, which may be empty. The mark comes
// first, since the user may have the other files in mind. Nothing is guessed: the same bytes are
// valid text in many character sets.
std::string choose_encoding(std::string_view head, const std::string& named);

bool names_utf8(std::string_view encoding);

// Throws `invalid`, with the line, at bytes that are not in `encoding`.
void convert_to_utf8(Source& source, const std::string& encoding, Spool& spool);

}  // namespace hh
