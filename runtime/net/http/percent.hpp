// The %XX escapes of URLs.
#pragma once

#include <string>
#include <string_view>

namespace hh::http {

std::string percent_encode(std::string_view text);  // Any text as one path segment.
std::string percent_decode(std::string_view text);

}  // namespace hh::http
