#include "runtime/net/http/exchange.hpp"

#include <algorithm>
#include <atomic>
#include <random>

#include "runtime/base/error.hpp"
#include "runtime/base/stir.hpp"
#include "runtime/base/text.hpp"
#include "runtime/net/http/message_reader.hpp"
#include "runtime/net/http/percent.hpp"

namespace hh::http {
namespace {

// Removes and returns what comes before `separator`.
std::string_view take_until(std::string_view& text, char separator) {
  const auto piece = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(piece.size() + 1, text.size()));
  return piece;
}

Request request_from(MessageHead& head) {
  if (!head.target.starts_with('/')) {
    fail(Code::invalid, "the path {} must start with /", in_quotes(head.target));
  }
  Request request{.method = head.method, .headers = std::move(head.headers)};
  std::string_view rest = std::string_view(head.target).substr(1);
  for (auto path = take_until(rest, '?'); !path.empty();) {
    request.path.push_back(percent_decode(take_until(path, '/')));
  }
  while (!rest.empty()) {
    std::string pair(take_until(rest, '&'));
    std::ranges::replace(pair, '+', ' ');
    std::string_view value = pair;
    const auto name = percent_decode(take_until(value, '='));
    request.query[name] = percent_decode(value);
  }
  return request;
}

std::string id_of(const Request& request) {
  constexpr std::size_t max_id_bytes = 64;
  const std::string_view given = request.header("x-request-id");
  const bool plain = std::ranges::all_of(given, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  });
  if (plain && !given.empty() && given.size() <= max_id_bytes) return std::string(given);
  static std::atomic<std::uint64_t> next = std::uint64_t{std::random_device{}()} << 32;
  return fmt::format("{:016x}", stir(next++));
}

class Exchanges {
 public:
  Exchanges(Connection& connection, const Service& service, const TakeTurn& take_turn)
      : connection_(connection),
        service_(service),
        take_turn_(take_turn),
        limits_(service.limits),
        reader_(MessageReader::Side::requests, limits_.header_bytes, [this](std::span<char> into) {
          return connection_.read_some(into, deadline_.left());
        }) {}

  void run() {
    const bool as_agreed = !service_.tls || start_tls();
    if (as_agreed && !connection_.wait_readable(deadline_.left())) return;
    while (as_agreed && answer_one()) {
      if (!reader_.has_buffered_input() && !connection_.wait_readable(limits_.idle_time)) return;
      deadline_ = Deadline(limits_.header_time);
    }
    connection_.close_writing();
    connection_.drain(Millis(1000));
  }

 private:
  bool start_tls() {
    if (!connection_.peer_starts_tls(deadline_.left())) {
      Response(connection_, limits_.write_stall, {})
          .send_error({Code::invalid, "this node speaks only TLS; write its URL with https://"});
      return false;
    }
    connection_.start_tls(tls::Session::accepting(*service_.tls, tls::Session::Ask::nothing),
                          deadline_.left());
    return true;
  }

  // Whether the connection can take another request.
  bool answer_one() {
    const auto start = std::chrono::steady_clock::now();
    Response::Framing framing;
    Turn turn;
    Request request;
    Outcome outcome;
    try {
      auto head = reader_.read_head();
      if (!head) return false;
      framing = {.chunked = head->version >= 11, .head_only = head->method == "HEAD"};
      if (head->method == "OPTIONS" && head->target == "*") {
        Response(connection_, limits_.write_stall, framing).send(200, json_type, "{}");
        return false;
      }
      request = request_from(*head);
      framing.request_id = request.id = id_of(request);
      turn = take_turn_(limits_.is_probe && limits_.is_probe(request));
      if (service_.gate) service_.gate(request);
      request.body = receive_body(*head, request);
      framing.keep_alive = head->keep_alive;
    } catch (...) {
      outcome.error = current_error();
    }

    Response response(connection_, limits_.write_stall, framing);
    try {
      if (!outcome.error) service_.handler(request, response);
      if (!outcome.error && !response.started())
        fail(Code::internal, "the request got no response");
    } catch (...) {
      outcome.error = current_error();
    }
    // Before the error is sent, which fails if the peer has gone.
    outcome.status = response.started() ? response.status() : status_of(outcome.error->code());
    outcome.time = std::chrono::steady_clock::now() - start;
    if (service_.observer) service_.observer(request, outcome);
    if (!response.started()) response.send_error(*outcome.error);
    return response.reusable();
  }

  std::string receive_body(const MessageHead& head, const Request& request) {
    if (request.take_body || head.content_length.value_or(0) <= limits_.body_bytes) {
      if (head.version >= 11 && fold_case(request.header("expect")) == "100-continue") {
        connection_.write("HTTP/1.1 100 Continue\r\n\r\n", limits_.write_stall);
      }
      deadline_ = Deadline(limits_.body_time);
      if (request.take_body) {
        pass_body_to(request.take_body);
        return {};
      }
      if (auto body = reader_.read_whole_body(limits_.body_bytes)) return std::move(*body);
    }
    fail(Code::invalid, "the request's body is over the limit of {}",
         format_size(limits_.body_bytes));
  }

  // However long the body is, each piece has the time of a whole small one.
  void pass_body_to(const std::function<void(std::string_view)>& take) {
    std::vector<char> piece(256 * kib);
    while (const std::size_t size = reader_.read_body(piece)) {
      take({piece.data(), size});
      deadline_ = Deadline(limits_.body_time);
    }
  }

  Connection& connection_;
  const Service& service_;
  const TakeTurn& take_turn_;
  const ServerLimits& limits_;
  Deadline deadline_{limits_.header_time};
  MessageReader reader_;
};

}  // namespace

std::string_view Request::header(std::string_view name) const {
  const auto found = headers.find(fold_case(name));
  return found == headers.end() ? std::string_view() : found->second;
}

void serve_connection(Connection& connection, const Service& service, const TakeTurn& take_turn) {
  Exchanges(connection, service, take_turn).run();
}

}  // namespace hh::http
