#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hh {

// Matching never backtracks over a %, so it takes at most text length × pattern length steps.
class LikePattern {
 public:
  static constexpr std::size_t max_size = 4096;

  // Both are UTF-8; `escape` is one character or none. Throws `invalid`.
  LikePattern(std::string_view pattern, std::string_view escape);

  bool matches(std::string_view text) const;

  // What every match starts with.
  const std::string& prefix() const { return runs_.front().pieces.front().bytes; }
  bool is_exact() const;        // Only the prefix matches.
  bool is_prefix_test() const;  // All that starts with the prefix matches.

 private:
  struct Piece {
    std::string bytes;
    std::size_t then_any = 0;  // A count of _.
  };
  // What stands between two %.
  struct Run {
    std::vector<Piece> pieces{1};
    std::size_t characters = 0;

    bool is_plain() const { return pieces.front().then_any == 0; }
    // These give the end of the match, or npos.
    std::size_t match_at(std::string_view text, std::size_t at) const;
    std::size_t match_from(std::string_view text, std::size_t from) const;
  };

  std::vector<Run> runs_{1};
};

}  // namespace hh
