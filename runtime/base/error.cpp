#include "runtime/base/error.hpp"

#include <kj/exception.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

namespace hh {
namespace {

constexpr std::array<std::string_view, 12> code_names{
    "internal",    "invalid", "not_found", "conflict", "unauthenticated", "forbidden",
    "unavailable", "busy",    "corrupt",   "io",       "unsupported",     "cancelled"};

}  // namespace

std::string_view code_name(Code code) {
  const auto index = static_cast<std::size_t>(code);
  return code_names[index < code_names.size() ? index : 0];
}

Code parse_code(std::string_view name) {
  const auto* found = std::ranges::find(code_names, name);
  return found == code_names.end() ? Code::internal : static_cast<Code>(found - code_names.begin());
}

Error Error::within(std::string_view context) const {
  return {code_, fmt::format("{}: {}", context, what())};
}

void fail_errno(std::string_view what) {
  fail(Code::io, "{}: {}", what, std::generic_category().message(errno));
}

Error to_error(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    return error;
  } catch (const kj::Exception& error) {
    return {Code::corrupt, fmt::format("malformed message: {}", error.getDescription().cStr())};
  } catch (const std::bad_alloc&) {
    return {Code::busy, "out of memory"};
  } catch (const std::exception& error) {
    return {Code::internal, error.what()};
  } catch (...) {
    return {Code::internal, "unknown exception"};
  }
}

}  // namespace hh
