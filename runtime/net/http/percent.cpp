#include "runtime/net/http/percent.hpp"

#include <algorithm>

#include "runtime/base/characters.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh::http {

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const bool plain = is_letter(c) || is_digit(c) || c == '-' || c == '.' || c == '_' || c == '~';
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      decoded += text[i];
      continue;
    }
    const auto byte = hex_byte(text.substr(i + 1));
    if (!byte) {
      fail(Code::invalid, "{} has a % without two hex digits; write % as %25", in_quotes(text));
    }
    decoded += *byte;
    i += 2;
  }
  return decoded;
}

}  // namespace hh::http
