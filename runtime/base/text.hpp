// Users' text and numbers as they appear in names and messages.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace hh {

// Lowers ASCII letters only, as SQL engines do when they match names.
std::string fold_case(std::string_view text);

// 'text', cut to a readable length, with control characters and invalid UTF-8 escaped.
std::string in_quotes(std::string_view text);

// The length of the valid UTF-8 character that `text` starts with, or 0.
std::size_t utf8_character_size(std::string_view text);
bool is_utf8(std::string_view text);

std::string format_count(std::uint64_t count);  // 42,481
std::string format_size(std::uint64_t bytes);   // 1.5 MiB

}  // namespace hh
