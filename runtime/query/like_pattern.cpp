#include "runtime/query/like_pattern.hpp"

#include "runtime/base/characters.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

constexpr std::size_t no_match = std::string_view::npos;

std::size_t after_character(std::string_view text, std::size_t at) {
  ++at;
  while (at < text.size() && continues_character(text[at])) ++at;
  return at;
}

std::string_view take_character(std::string_view& text) {
  const std::string_view character = text.substr(0, after_character(text, 0));
  text.remove_prefix(character.size());
  return character;
}

}  // namespace

LikePattern::LikePattern(std::string_view pattern, std::string_view escape) {
  if (pattern.size() > max_size) {
    fail(Code::invalid, "a LIKE pattern has at most {} bytes; use = for whole values",
         format_count(max_size));
  }
  if (after_character(escape, 0) < escape.size()) {
    fail(Code::invalid, "ESCAPE takes one character, not {}", in_quotes(escape));
  }
  while (!pattern.empty()) {
    std::string_view character = take_character(pattern);
    const bool escaped = character == escape;
    if (escaped) {
      if (pattern.empty()) {
        fail(Code::invalid, "the pattern ends with its ESCAPE character; double it to match it");
      }
      character = take_character(pattern);
    }
    Run& run = runs_.back();
    if (!escaped && character == "%") {
      if (runs_.size() == 1 || run.characters > 0) runs_.emplace_back();
      continue;
    }
    ++run.characters;
    if (!escaped && character == "_") {
      ++run.pieces.back().then_any;
      continue;
    }
    if (run.pieces.back().then_any > 0) run.pieces.emplace_back();
    run.pieces.back().bytes += character;
  }
}

bool LikePattern::is_exact() const { return runs_.size() == 1 && runs_.front().is_plain(); }

bool LikePattern::is_prefix_test() const {
  return runs_.size() == 2 && runs_.front().is_plain() && runs_.back().characters == 0;
}

std::size_t LikePattern::Run::match_at(std::string_view text, std::size_t at) const {
  for (const Piece& piece : pieces) {
    if (!text.substr(at).starts_with(piece.bytes)) return no_match;
    at += piece.bytes.size();
    for (std::size_t i = 0; i < piece.then_any; ++i) {
      if (at == text.size()) return no_match;
      at = after_character(text, at);
    }
  }
  return at;
}

std::size_t LikePattern::Run::match_from(std::string_view text, std::size_t from) const {
  const std::string& first = pieces.front().bytes;
  for (; from < text.size(); from = after_character(text, from)) {
    from = text.find(first, from);
    if (from == no_match) break;
    const std::size_t end = is_plain() ? from + first.size() : match_at(text, from);
    if (end != no_match) return end;
  }
  return no_match;
}

bool LikePattern::matches(std::string_view text) const {
  std::size_t at = runs_.front().match_at(text, 0);
  if (runs_.size() == 1) return at == text.size();
  // The leftmost match of each middle run leaves the most room for the rest.
  for (std::size_t i = 1; i + 1 < runs_.size() && at != no_match; ++i) {
    at = runs_[i].match_from(text, at);
  }
  if (at == no_match) return false;
  std::size_t start = text.size();
  for (std::size_t i = 0; i < runs_.back().characters; ++i) {
    if (start == at) return false;
    --start;
    while (start > at && continues_character(text[start])) --start;
  }
  return runs_.back().match_at(text, start) == text.size();
}

}  // namespace hh
