#include "runtime/meta/access/tokens.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>

#include "runtime/base/checksum.hpp"
#include "runtime/base/error.hpp"

namespace hh {
namespace {

constexpr std::string_view token_prefix = "hh_";
constexpr std::string_view issued_prefix = "hh_u";
// An error's text may have cut a token short.
constexpr std::size_t least_hidden_digits = 24;

}  // namespace

std::string new_token() {
  std::array<unsigned char, 32> bits{};
  if (getentropy(bits.data(), bits.size()) != 0) fail_errno("cannot make a token");
  return fmt::format("{}{:02x}", issued_prefix, fmt::join(bits, ""));
}

bool is_issued(std::string_view token) { return token.starts_with(issued_prefix); }

std::string token_digest(std::string_view token) { return sha256_hex(token); }

std::string without_tokens(std::string text) {
  for (std::size_t at = 0; (at = text.find(token_prefix, at)) != text.npos;) {
    at += token_prefix.size();
    const std::size_t digits =
        std::min(text.find_first_not_of("0123456789abcdefu", at), text.size()) - at;
    if (digits >= least_hidden_digits) text.replace(at, digits, "...");
  }
  return text;
}

}  // namespace hh
