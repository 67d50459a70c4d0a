#pragma once

#include <string_view>

#include "runtime/base/error.hpp"

namespace hh {

// nlohmann copies and prints values by recursion, and its own way to limit the depth, a callback,
// takes quadratic time. Throws `invalid` if a value lies within more than `most` lists and objects,
// and calls the JSON `what`.
inline void check_json_depth(std::string_view json, std::string_view what, int most) {
  int depth = 0;
  bool in_text = false;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const char c = json[at];
    if (in_text) {
      if (c == '\\') ++at;
      in_text = c != '"';
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (depth > most && c > ' ') {
      fail(Code::invalid, "{} nests deeper than the limit of {}", what, most);
    } else {
      if (c == '[' || c == '{') ++depth;
      in_text = c == '"';
    }
  }
}

}  // namespace hh
