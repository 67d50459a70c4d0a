#include <array>

#include "runtime/base/error.hpp"
#include "runtime/net/http/connection.hpp"
#include "runtime/net/http/server.hpp"

namespace hh::http {
namespace {

std::string_view reason_phrase(int status) {
  switch (status) {
    case 200:
      return "OK";
    case 400:
      return "Bad Request";
    case 401:
      return "Unauthorized";
    case 403:
      return "Forbidden";
    case 404:
      return "Not Found";
    case 409:
      return "Conflict";
    case 500:
      return "Internal Server Error";
    case 503:
      return "Service Unavailable";
    default:
      return "";
  }
}

}  // namespace

void Response::add_header(std::string_view name, std::string_view value) {
  headers_ += fmt::format("{}: {}\r\n", name, value);
}

void Response::send(int status, std::string_view content_type, std::string_view body) {
  require(Stage::fresh);
  const auto start = head(status, content_type, fmt::format("Content-Length: {}\r\n", body.size()));
  transmit(std::array<std::string_view, 2>{start, framing_.head_only ? "" : body}, Stage::done);
}

void Response::send_error(const Error& error) {
  send(status_of(error.code()), json_type, error_body(error));
}

void Response::start_stream(std::string_view content_type) {
  require(Stage::fresh);
  if (!framing_.chunked) framing_.keep_alive = false;
  const auto start =
      head(200, content_type, framing_.chunked ? "Transfer-Encoding: chunked\r\n" : "");
  transmit(std::array<std::string_view, 1>{start}, Stage::streaming);
}

void Response::write(std::span<const Bytes> pieces) {
  require(Stage::streaming);
  std::size_t size = 0;
  for (const auto& piece : pieces) size += piece.size();
  if (size == 0 || framing_.head_only) return;  // An empty chunk would end the stream.

  const auto size_line = fmt::format("{:x}\r\n", size);
  std::vector<std::string_view> views;
  views.reserve(pieces.size() + 2);
  if (framing_.chunked) views.emplace_back(size_line);
  for (const auto& piece : pieces) views.push_back(piece.view());
  if (framing_.chunked) views.emplace_back("\r\n");
  transmit(views, Stage::streaming);
}

void Response::finish() {
  require(Stage::streaming);
  const bool terminated = framing_.chunked && !framing_.head_only;
  transmit(std::array<std::string_view, 1>{terminated ? "0\r\n\r\n" : ""}, Stage::done);
}

void Response::abort() {
  stage_ = Stage::cut;
  connection_.close_writing();
}

bool Response::peer_gone(Millis wait) const { return connection_.peer_closed(wait); }

std::string Response::head(int status, std::string_view content_type,
                           std::string_view length_line) {
  status_ = status;
  const std::string& id = framing_.request_id;
  return fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\n{}{}{}{}Connection: {}\r\n\r\n", status,
                     reason_phrase(status), content_type, length_line, headers_,
                     id.empty() ? "" : "X-Request-Id: " + id + "\r\n",
                     status == 401 ? "WWW-Authenticate: Bearer\r\n" : "",
                     framing_.keep_alive ? "keep-alive" : "close");
}

void Response::require(Stage stage) const {
  if (stage_ == Stage::cut) fail(Code::unavailable, "the connection was cut");
  if (stage_ != stage) fail(Code::internal, "the parts of an HTTP response are out of order");
}

void Response::transmit(std::span<const std::string_view> pieces, Stage next) {
  stage_ = Stage::cut;  // Nothing may follow a write that failed halfway.
  connection_.write(pieces, write_stall_);
  stage_ = next;
}

}  // namespace hh::http
