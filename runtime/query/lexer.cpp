#include "runtime/query/lexer.hpp"

#include <algorithm>
#include <array>

#include "runtime/base/characters.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

bool is_name_byte(char c) {
  return is_letter(c) || is_digit(c) || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) >= 0x80;
}

// Takes in trailing letters too, so that "12abc" is refused whole.
std::size_t number_size(std::string_view rest) {
  std::size_t size = 1;
  for (; size < rest.size(); ++size) {
    const char c = rest[size];
    const bool exponent_sign = (c == '+' || c == '-') && lowered(rest[size - 1]) == 'e';
    if (!is_name_byte(c) && c != '.' && !exponent_sign) break;
  }
  return size;
}

std::size_t quoted_size(std::string_view filter, std::string_view rest) {
  const char quote = rest.front();
  for (std::size_t at = 1; (at = rest.find(quote, at)) != std::string_view::npos; at += 2) {
    if (at + 1 == rest.size() || rest[at + 1] != quote) return at + 1;
  }
  fail_in_filter(
      filter, rest,
      fmt::format("this {0} is never closed; inside quotes, write {0}{0} for {0}", quote));
}

FilterToken first_token(std::string_view filter, std::string_view rest) {
  using Form = FilterToken::Form;
  const char first = rest.front();
  const char second = rest.size() > 1 ? rest[1] : ' ';
  if (first == '\'') return {Form::text, rest.substr(0, quoted_size(filter, rest))};
  if (first == '"') return {Form::quoted_name, rest.substr(0, quoted_size(filter, rest))};
  if (lowered(first) == 'x' && second == '\'') {
    return {Form::hex, rest.substr(0, 1 + quoted_size(filter, rest.substr(1)))};
  }
  if (is_digit(first) || (first == '.' && is_digit(second))) {
    return {Form::number, rest.substr(0, number_size(rest))};
  }
  if (is_name_byte(first)) {
    return {Form::word, {rest.begin(), std::ranges::find_if_not(rest, is_name_byte)}};
  }
  constexpr std::array<std::string_view, 13> symbols{
      ",", "(", ")", "<=", ">=", "<>", "!=", "==", "=", "<", ">", "-", "+"};
  for (const std::string_view symbol : symbols) {
    if (rest.starts_with(symbol)) return {Form::symbol, rest.substr(0, symbol.size())};
  }
  fail_in_filter(filter, rest,
                 fmt::format("{} has no meaning here; put text in 'single quotes' and an unusual "
                             "column name in \"double quotes\", and use hh sql for expressions",
                             in_quotes(rest.substr(0, 1))));
}

}  // namespace

bool FilterToken::is(std::string_view lower_case_word_or_symbol) const {
  return std::ranges::equal(source, lower_case_word_or_symbol, {}, lowered);
}

std::string FilterToken::unquoted() const {
  const char quote = source.back();
  std::string content;
  for (std::size_t at = source.find(quote) + 1; at + 1 < source.size(); ++at) {
    content += source[at];
    if (source[at] == quote) ++at;
  }
  return content;
}

std::vector<FilterToken> tokenize_filter(std::string_view filter) {
  std::vector<FilterToken> tokens;
  for (std::string_view rest = filter;; rest.remove_prefix(tokens.back().source.size())) {
    while (!rest.empty() && is_blank(rest.front())) rest.remove_prefix(1);
    if (rest.empty()) {
      tokens.push_back({FilterToken::Form::end, rest});
      return tokens;
    }
    tokens.push_back(first_token(filter, rest));
  }
}

void fail_in_filter(std::string_view filter, std::string_view at, std::string_view cause) {
  const auto offset = static_cast<std::size_t>(at.data() - filter.data());
  if (offset == filter.size()) fail(Code::invalid, "at the end of the filter: {}", cause);
  std::size_t end = std::min(offset + 24, filter.size());
  while (end < filter.size() && continues_character(filter[end])) ++end;
  fail(Code::invalid, "at character {} of the filter, near {}: {}",
       offset - std::ranges::count_if(filter.substr(0, offset), continues_character) + 1,
       in_quotes(filter.substr(offset, end - offset)), cause);
}

}  // namespace hh
