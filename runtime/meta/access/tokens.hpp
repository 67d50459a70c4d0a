// Tokens as users hold them.
#pragma once

#include <string>
#include <string_view>

namespace hh {

// From the system's generator, since Env's is predictable.
std::string new_token();
bool is_issued(std::string_view token);  // By new_token(), and not chosen by an operator.

// Tokens are too random to guess, so a fast hash with no salt will do.
std::string token_digest(std::string_view token);

// For logs: a user may paste a token where a name belongs.
std::string without_tokens(std::string text);

}  // namespace hh
