// The one error convention: an operating error is a thrown hh::Error whose message names the cause
// and, where there is one, the remedy.
#pragma once

#include <fmt/core.h>

#include <exception>
#include <string_view>
#include <utility>

#include "hippos/error.hpp"

namespace hh {

template <class... Args>
[[noreturn]] void fail(Code code, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(code, fmt::format(format, std::forward<Args>(args)...));
}

// Throws `io` with errno's text after `what`.
[[noreturn]] void fail_errno(std::string_view what);

// Any exception, also a library's, as an Error. Cap'n Proto's mean a malformed message.
Error to_error(const std::exception_ptr& exception);
inline Error current_error() { return to_error(std::current_exception()); }

}  // namespace hh
