// Cuts a filter into tokens.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hh {

struct FilterToken {
  enum class Form : std::uint8_t { word, quoted_name, number, text, hex, symbol, end };

  Form form = Form::end;
  std::string_view source;  // Within the filter, with any quotes.

  bool is(std::string_view lower_case_word_or_symbol) const;
  std::string unquoted() const;  // For a quoted name, text or hex.
};

// The last token is `end`.
std::vector<FilterToken> tokenize_filter(std::string_view filter);

// Throws `invalid`, naming the place where `at`, a view into `filter`, starts.
[[noreturn]] void fail_in_filter(std::string_view filter, std::string_view at,
                                 std::string_view cause);

}  // namespace hh
