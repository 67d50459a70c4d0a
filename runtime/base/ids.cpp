#include "runtime/base/ids.hpp"

#include <charconv>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {

std::string id_to_hex(std::uint64_t high, std::uint64_t low) {
  return fmt::format("{:016x}{:016x}", high, low);
}

std::pair<std::uint64_t, std::uint64_t> id_from_hex(std::string_view text) {
  constexpr std::size_t half = 16;
  if (text.size() != 2 * half || text.find_first_not_of("0123456789abcdef") != text.npos) {
    fail(Code::invalid, "{} is not an id: expected 32 hexadecimal digits", in_quotes(text));
  }
  std::pair<std::uint64_t, std::uint64_t> id;
  std::from_chars(text.data(), text.data() + half, id.first, 16);
  std::from_chars(text.data() + half, text.data() + 2 * half, id.second, 16);
  return id;
}

}  // namespace hh
