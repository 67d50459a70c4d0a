#include "apps/node/sql/sql_text.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "runtime/base/text.hpp"

namespace hh {
namespace {

bool is_in_word(unsigned char c) {
  return std::isalnum(c) != 0 || c == '_' || c == '$' || c >= 0x80;
}

std::string_view take_start(std::string_view& text, std::size_t size) {
  const std::string_view start = text.substr(0, size);
  text.remove_prefix(start.size());
  return start;
}

void skip_blanks(std::string_view& text) {
  for (std::size_t depth = 0; !text.empty();) {
    if (text.starts_with("/*")) {
      ++depth;
      text.remove_prefix(2);
    } else if (depth > 0 && text.starts_with("*/")) {
      --depth;
      text.remove_prefix(2);
    } else if (depth > 0 || std::isspace(static_cast<unsigned char>(text.front())) != 0) {
      text.remove_prefix(1);
    } else if (text.starts_with("--")) {
      take_start(text, text.find_first_of("\r\n"));
    } else {
      return;
    }
  }
}

// One that is never closed takes all the rest.
std::string take_quoted(std::string_view& text, bool has_escapes) {
  const std::string_view quote = take_start(text, 1);
  std::string inside;
  while (!text.empty()) {
    const std::string_view next = take_start(text, 1);
    if (next == quote && !text.starts_with(quote)) break;
    inside += next == quote || (has_escapes && next == "\\") ? take_start(text, 1) : next;
  }
  return inside;
}

// The $tag$ that `text` starts with, if any.
std::string_view dollar_quote(std::string_view text) {
  if (text.size() < 2 || text[0] != '$' || std::isdigit(static_cast<unsigned char>(text[1])) != 0)
    return {};
  const auto* end =
      std::find_if(text.begin() + 1, text.end(), [](char c) { return c == '$' || !is_in_word(c); });
  return end != text.end() && *end == '$' ? std::string_view(text.begin(), end + 1) : "";
}

}  // namespace

SqlToken take_token(std::string_view& text) {
  using enum SqlToken::Kind;
  skip_blanks(text);
  if (text.empty()) return {};
  const bool has_escapes = text.starts_with("e'") || text.starts_with("E'");
  if (has_escapes) text.remove_prefix(1);
  if (text.front() == '\'' || text.front() == '"') return {quoted, take_quoted(text, has_escapes)};
  if (const std::string_view tag = dollar_quote(text); !tag.empty()) {
    text.remove_prefix(tag.size());
    SqlToken token{quoted, std::string(take_start(text, text.find(tag)))};
    take_start(text, tag.size());
    return token;
  }
  const auto size = std::ranges::find_if_not(text, is_in_word) - text.begin();
  if (size == 0) return {symbol, std::string(take_start(text, 1))};
  return {word, fold_case(take_start(text, size))};
}

std::vector<std::string_view> split_statements(std::string_view script) {
  std::vector<std::string_view> statements;
  const char* begin = script.data();
  for (bool has_tokens = false;;) {
    const char* before = script.data();
    const SqlToken token = take_token(script);
    const bool is_last = token.kind == SqlToken::Kind::end;
    if (!is_last && !token.is(";")) {
      has_tokens = true;
      continue;
    }
    if (std::exchange(has_tokens, false)) statements.emplace_back(begin, before);
    if (is_last) return statements;
    begin = script.data();
  }
}

}  // namespace hh
