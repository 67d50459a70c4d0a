// As much of SQL's lexical rules as the node needs: to cut a script into statements, and to read
// those that only concern a connection. Every other statement is parsed by a worker.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hh {

struct SqlToken {
  enum class Kind : std::uint8_t { end, word, quoted, symbol };

  Kind kind = Kind::end;
  std::string text;  // A word or number is in lower case, and what was quoted has lost its quotes.

  bool is(std::string_view unquoted) const { return kind != Kind::quoted && text == unquoted; }
};

SqlToken take_token(std::string_view& text);  // Skips blanks and comments.

// Without their semicolons. Those that have no token are left out.
std::vector<std::string_view> split_statements(std::string_view script);

}  // namespace hh
