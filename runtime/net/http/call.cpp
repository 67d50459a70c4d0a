#include "runtime/net/http/call.hpp"

#include <algorithm>
#include <array>

#include "runtime/base/bytes.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/net/http/error_body.hpp"
#include "runtime/net/http/percent.hpp"

namespace hh::http {
namespace {

std::string request_head(const Endpoint& server, const Outgoing& request) {
  if (!std::ranges::all_of(request.as.token, [](char c) { return c > ' ' && c < '\x7f'; })) {
    fail(Code::invalid, "the token has a space or a character that no token has; check HH_TOKEN");
  }
  auto head = fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n", request.method,
                          request.target, server.text());
  if (!request.as.token.empty())
    head += fmt::format("Authorization: Bearer {}\r\n", request.as.token);
  if (!request.as.project.empty()) {
    head += fmt::format("X-HH-Project: {}\r\n", percent_encode(request.as.project));
  }
  if (!request.json.empty()) head += fmt::format("Content-Type: {}\r\n", json_type);
  return head + fmt::format("Content-Length: {}\r\n\r\n", request.json.size());
}

}  // namespace

Call::Call(Endpoint server, const Outgoing& request, Patience patience, int cancel)
    : server_(std::move(server)),
      tls_(request.as.tls),
      patience_(patience),
      cancel_(cancel),
      connection_(connect(patience.connect)),
      reader_(MessageReader::Side::responses, 16 * kib,
              [this](std::span<char> into) { return receive(into); }) {
  const auto start = request_head(server_, request);
  try {
    connection_.write(std::array<std::string_view, 2>{start, request.json},
                      patience_.quiet + patience_.probe);
  } catch (const Error&) {
    // A server that refuses a request does not wait for all of it, and its reply says why.
    if (!connection_.wait_readable(Millis(0))) throw;
  }
  const auto head = reader_.read_head();
  if (!head) fail(Code::unavailable, "the connection closed without a response");
  status_ = head->status;
}

Connection Call::connect(Millis timeout) const {
  if (server_.secure != (tls_ != nullptr)) {
    fail(Code::invalid, "{} is unlike the cluster's other URLs: all use TLS, or none",
         server_.url());
  }
  Connection connection(dial(server_, timeout, cancel_), cancel_);
  if (tls_) connection.start_tls(tls::Session::connecting(*tls_, server_.host), timeout);
  return connection;
}

std::string Call::read_all(std::size_t limit) {
  if (auto body = reader_.read_whole_body(limit)) return std::move(*body);
  fail(Code::unsupported, "the response is over the limit of {}", format_size(limit));
}

std::size_t Call::receive(std::span<char> into) {
  const Deadline deadline(patience_.silence);
  while (!connection_.wait_readable(patience_.quiet)) {
    if (deadline.passed()) {
      fail(Code::unavailable, "no response for {} s", patience_.silence.count() / 1000);
    }
    if (!server_alive() && !connection_.wait_readable(Millis(0))) {
      fail(Code::unavailable, "the node does not respond; it may be frozen or cut off");
    }
  }
  return connection_.read_some(into, patience_.quiet);
}

bool Call::server_alive() const {
  try {
    const Deadline deadline(patience_.probe);
    Connection probe = connect(deadline.left());
    probe.write(request_head(server_, {.method = "OPTIONS", .target = "*"}), deadline.left());
    std::array<char, 256> reply{};
    return probe.read_some(reply, deadline.left()) > 0;
  } catch (const Error& error) {
    if (error.code() == Code::cancelled) throw;
    return false;
  }
}

}  // namespace hh::http
