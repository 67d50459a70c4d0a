// Moments, in milliseconds since the epoch, as ISO 8601 text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace hh {

std::string format_time(std::int64_t ms);
std::int64_t parse_time(std::string_view text);  // In UTC unless it names a zone. Throws `invalid`.

}  // namespace hh
