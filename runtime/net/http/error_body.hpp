// Errors as they travel over HTTP; see docs/reference/http-api.md.
#pragma once

#include <string>
#include <string_view>

#include "hippos/error.hpp"

namespace hh::http {

constexpr std::string_view json_type = "application/json";

int status_of(Code code);
bool worth_another_node(Code code);

std::string error_object(const Error& error);  // {"code", "message"}
std::string error_body(const Error& error);    // {"error": {"code", "message"}}

// Both also make sense of text in another form, such as a proxy's error page.
Error parse_error_object(std::string_view text);
Error parse_error_body(int status, std::string_view body);

}  // namespace hh::http
