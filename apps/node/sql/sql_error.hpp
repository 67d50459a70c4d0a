#pragma once

#include "runtime/base/error.hpp"

namespace hh {

// An error that also has one of PostgreSQL's five-character codes, by which drivers tell its kind.
class SqlError : public Error {
 public:
  SqlError(Code code, std::string state, const std::string& message)
      : Error(code, message), state_(std::move(state)) {}

  static SqlError current() {
    try {
      throw;
    } catch (const SqlError& error) {
      return error;
    } catch (...) {
      const Error error = current_error();
      return {error.code(), std::string(state_for(error.code())), error.what()};
    }
  }

  static std::string_view state_for(Code code) {
    switch (code) {
      case Code::invalid:
        return "42000";
      case Code::unauthenticated:
        return "28P01";
      case Code::forbidden:
        return "42501";
      case Code::not_found:
        return "42P01";
      case Code::conflict:
        return "40001";
      case Code::busy:
        return "53000";
      case Code::cancelled:
        return "57014";
      case Code::unsupported:
        return "0A000";
      case Code::corrupt:
        return "XX001";
      default:
        return "58000";
    }
  }

  const std::string& state() const { return state_; }

 private:
  std::string state_;
};

// For a fault of the client's or of its statement, which another node would find too.
template <class... Args>
[[noreturn]] void fail_sql(const char* state, fmt::format_string<Args...> format, Args&&... args) {
  throw SqlError(Code::invalid, state, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace hh
