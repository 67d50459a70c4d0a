#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace hh {

// CRC32C. To continue over more bytes, pass the result so far as `crc`.
std::uint32_t crc32c(std::string_view bytes, std::uint32_t crc = 0);

std::string sha256_hex(std::string_view bytes);

}  // namespace hh
