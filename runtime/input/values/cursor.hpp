#pragma once

#include <algorithm>
#include <string_view>

#include "runtime/base/characters.hpp"

namespace hh::csv {

// Reads a value from left to right. A call that returns false has taken nothing.
struct Cursor {
  std::string_view rest;

  bool take(std::string_view wanted) {
    if (!rest.starts_with(wanted)) return false;
    rest.remove_prefix(wanted.size());
    return true;
  }

  // In any case; `word` is in lower case.
  bool take_word(std::string_view word) {
    if (!std::ranges::equal(rest.substr(0, word.size()), word, {}, lowered)) return false;
    rest.remove_prefix(word.size());
    return true;
  }

  std::string_view take_digits(std::size_t most = std::string_view::npos) {
    std::size_t size = 0;
    while (size < rest.size() && size < most && is_digit(rest[size])) ++size;
    const std::string_view digits = rest.substr(0, size);
    rest.remove_prefix(size);
    return digits;
  }

  bool take_number(std::size_t least_digits, std::size_t most_digits, int& number) {
    Cursor ahead = *this;
    const std::string_view digits = ahead.take_digits(most_digits);
    if (digits.size() < least_digits) return false;
    number = 0;
    for (const char digit : digits) number = number * 10 + (digit - '0');
    *this = ahead;
    return true;
  }
};

}  // namespace hh::csv
