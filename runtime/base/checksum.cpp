#include "runtime/base/checksum.hpp"

#include <fmt/format.h>
#include <isa-l/crc.h>
#include <openssl/sha.h>

#include <array>

#include "runtime/base/bytes.hpp"

namespace hh {

std::uint32_t crc32c(std::string_view bytes, std::uint32_t crc) {
  // ISA-L takes an int for the length, and leaves the inversions to its caller.
  crc = ~crc;
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, gib);
    crc = crc32_iscsi(reinterpret_cast<unsigned char*>(const_cast<char*>(piece.data())),
                      static_cast<int>(piece.size()), crc);
    bytes.remove_prefix(piece.size());
  }
  return ~crc;
}

std::string sha256_hex(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace hh
