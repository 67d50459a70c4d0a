#include "runtime/net/http/error_body.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <optional>

#include "runtime/base/text.hpp"

namespace hh::http {
namespace {

std::optional<Error> error_in(const nlohmann::json& object) {
  const auto code = object.find("code");
  const auto message = object.find("message");
  if (code == object.end() || message == object.end()) return std::nullopt;
  if (!code->is_string() || !message->is_string()) return std::nullopt;
  return Error(parse_code(code->get<std::string>()), message->get<std::string>());
}

}  // namespace

int status_of(Code code) {
  switch (code) {
    case Code::invalid:
      return 400;
    case Code::unauthenticated:
      return 401;
    case Code::forbidden:
      return 403;
    case Code::not_found:
      return 404;
    case Code::conflict:
      return 409;
    case Code::unavailable:
    case Code::busy:
      return 503;
    default:
      return 500;
  }
}

bool worth_another_node(Code code) { return status_of(code) >= 500; }

std::string error_object(const Error& error) {
  const nlohmann::json object{{"code", code_name(error.code())}, {"message", error.what()}};
  return object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string error_body(const Error& error) { return "{\"error\":" + error_object(error) + "}"; }

Error parse_error_object(std::string_view text) {
  return error_in(nlohmann::json::parse(text, nullptr, false))
      .value_or(Error(Code::internal, "malformed error " + in_quotes(text)));
}

Error parse_error_body(int status, std::string_view body) {
  const auto json = nlohmann::json::parse(body, nullptr, false);
  if (const auto object = json.find("error"); object != json.end()) {
    if (auto error = error_in(*object)) return *error;
  }
  return {Code::unavailable,
          fmt::format("HTTP status {} with {}, which is not a node's reply; check the URL, or run "
                      "`hh up` if the local cluster is stopped",
                      status, in_quotes(body))};
}

}  // namespace hh::http
