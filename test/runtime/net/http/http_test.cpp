#include <doctest/doctest.h>

#include <array>
#include <atomic>
#include <future>
#include <thread>

#include "runtime/base/error.hpp"
#include "runtime/net/http/call.hpp"
#include "runtime/net/http/percent.hpp"
#include "runtime/net/http/server.hpp"

namespace hh::http {
namespace {

constexpr Millis long_wait{20'000};
const std::string loopback = "127.0.0.1";

void echo(const Request& request, Response& response) {
  std::string text = request.method;
  for (const auto& segment : request.path) text += "|" + segment;
  for (const auto& [name, value] : request.query) text += fmt::format("?{}={}", name, value);
  response.send(200, "text/plain",
                text + "|" + std::string(request.header("AUTHORIZATION")) + "|" + request.body);
}

Connection connect_to(const Server& server) {
  return {dial({loopback, server.port()}, long_wait), -1};
}

std::string read_until(Connection& connection, std::string_view end = {}) {
  std::string text;
  std::array<char, 4096> piece{};
  while (end.empty() || !text.ends_with(end)) {
    const auto size = connection.read_some(piece, long_wait);
    if (size == 0) break;
    text.append(piece.data(), size);
  }
  return text;
}

std::string reply_to(const Server& server, std::string_view bytes) {
  auto connection = connect_to(server);
  connection.write(bytes, long_wait);
  return read_until(connection);
}

bool has(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

template <class Action>
Code code_thrown_by(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.code();
  }
  FAIL("nothing was thrown");
  return Code::internal;
}

TEST_CASE("addresses") {
  CHECK(Endpoint::parse("db1:7421") == Endpoint{"db1", 7421});
  CHECK(Endpoint::parse("[::1]:0") == Endpoint{"::1", 0});
  CHECK(Endpoint::parse_url("HTTP://[::1]:9/").url() == "http://[::1]:9");
  CHECK(Endpoint::parse_url("http://db1").port == 80);
  CHECK(Endpoint::parse_url("https://db1").url() == "https://db1:443");
  for (const auto* bad : {"", "db1", ":1", "db1:", "db1:65536", "db1:-1", "::1:2", "a b:1"}) {
    CHECK_THROWS_AS(Endpoint::parse(bad), Error);
  }
  for (const auto* bad : {"db1:1", "ftp://db1:1", "http://db1:1/x", "http://u@db1:1"}) {
    CHECK_THROWS_AS(Endpoint::parse_url(bad), Error);
  }
}

TEST_CASE("any text survives as a path segment") {
  const Server server(loopback, 0, echo);
  const std::string name = "a/b %?#+\r\n\xc3\xa9";
  Call call({loopback, server.port()},
            {"POST", "/v1/" + percent_encode(name) + "?x=1+2&y=%26", {"key"}, "{}"});
  CHECK(call.read_all(kib) == "POST|v1|" + name + "?x=1 2?y=&|Bearer key|{}");
}

TEST_CASE("IPv6") {
  std::optional<Server> server;
  try {
    server.emplace("::1", 0, echo);
  } catch (const Error&) {
    MESSAGE("skipped: this machine has no IPv6 loopback");
    return;
  }
  CHECK(Call({"::1", server->port()}, {"GET", "/x"}).read_all(kib) == "GET|x||");
}

TEST_CASE("pipelined, chunked and dribbled requests share a connection") {
  const Server server(loopback, 0, echo);
  const std::string requests =
      "HEAD /h HTTP/1.1\r\n\r\n"
      "POST /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nxy\r\n1\r\nz\r\n0\r\n\r\n"
      "POST /b HTTP/1.1\r\nContent-Length: 2\r\nConnection: close\r\n\r\nuv";
  const auto whole = reply_to(server, requests);
  CHECK(has(whole, "POST|a||xyzHTTP/1.1 200"));
  CHECK(whole.ends_with("POST|b||uv"));
  CHECK(!has(whole, "HEAD|h"));

  auto connection = connect_to(server);
  for (const char c : requests) {
    connection.write(std::string(1, c), long_wait);
    std::this_thread::sleep_for(Millis(1));
  }
  const auto without_ids = [](std::string replies) {
    for (std::size_t at = 0; (at = replies.find("X-Request-Id", at)) != std::string::npos;) {
      replies.erase(at, replies.find('\n', at) - at);
    }
    return replies;
  };
  CHECK(without_ids(read_until(connection)) == without_ids(whole));
}

TEST_CASE("bad requests get 400 and a reason") {
  const Server server(loopback, 0, echo, {}, {.header_bytes = kib, .body_bytes = 4});
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\x16\x03\x01", "does not start as HTTP"},
      {"GET\r\n\r\n", "malformed"},
      {"GET /%4 HTTP/1.1\r\n\r\n", "two hex digits"},
      {"GET x HTTP/1.1\r\n\r\n", "must start with /"},
      {"GET / HTTP/1.1\r\nX: " + std::string(kib, 'x'), "longer than 1.0 KiB"},
      {"POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\n", "limit of 4 B"},
      {"POST / HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n", "not chunked"},
      {"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nff\r\n12345", "limit of 4 B"}};
  for (const auto& [request, reason] : cases) {
    const auto reply = reply_to(server, request);
    INFO(reply);
    CHECK(reply.starts_with("HTTP/1.1 400"));
    CHECK(has(reply, reason));
  }
  CHECK(Call({loopback, server.port()}, {"PUT", "/", {}, "1234"}).read_all(kib) == "PUT||1234");
}

TEST_CASE("the gate decides before the body is sent") {
  const Server server(loopback, 0, echo, [](Request& request) {
    if (request.header("authorization").empty()) fail(Code::unauthenticated, "no token");
  });
  const std::string head = "POST / HTTP/1.1\r\nContent-Length: 2\r\nExpect: 100-continue\r\n";
  CHECK(reply_to(server, head + "\r\n").starts_with("HTTP/1.1 401"));
  CHECK(Call({loopback, server.port()}, {"POST", "/", {}, std::string(8 * mib, ' ')}).status() ==
        401);

  auto connection = connect_to(server);
  connection.write(head + "Authorization: x\r\nConnection: close\r\n\r\n", long_wait);
  CHECK(read_until(connection, "\r\n\r\n") == "HTTP/1.1 100 Continue\r\n\r\n");
  connection.write("ab", long_wait);
  CHECK(read_until(connection).ends_with("POST|x|ab"));
}

TEST_CASE("a handler's error arrives with its code") {
  const Server server(loopback, 0, [](auto&, auto&) { fail(Code::conflict, "a \"b\" \xff"); });
  Call call({loopback, server.port()}, {"GET", "/"});
  CHECK(call.status() == 409);
  const auto error = parse_error_body(call.status(), call.read_all(kib));
  CHECK(error.code() == Code::conflict);
  CHECK(std::string(error.what()) == "a \"b\" \xef\xbf\xbd");
  CHECK(parse_error_body(502, "<html>").code() == Code::unavailable);
}

TEST_CASE("only a finished stream ends well") {
  std::vector<Bytes> pieces;
  std::string expected;
  for (std::size_t i = 0; i < 3000; ++i) {  // More than one sendmsg takes.
    const std::string piece(i, static_cast<char>('a' + i % 26));
    pieces.push_back(Bytes::copy_of(piece));
    expected += piece;
  }
  const Server server(loopback, 0, [&](const Request& request, Response& response) {
    response.start_stream("text/plain");
    response.write(Bytes());
    response.write(pieces);
    if (request.path[0] == "finish") response.finish();
    if (request.path[0] == "abort") response.abort();
    if (request.path[0] == "throw") fail(Code::io, "disk");
  });
  const auto fetch = [&](const std::string& path) {
    return Call({loopback, server.port()}, {"GET", path}).read_all(16 * mib);
  };
  CHECK((fetch("/finish") == expected));
  CHECK(reply_to(server, "GET /finish HTTP/1.0\r\n\r\n").ends_with("\r\n\r\n" + expected));
  for (const auto* path : {"/abort", "/throw", "/return"}) {
    CHECK(code_thrown_by([&] { fetch(path); }) == Code::unavailable);
  }
}

TEST_CASE("a peer that takes nothing fails the write, as does stopping") {
  for (const bool stop : {false, true}) {
    std::promise<void> failed;
    const auto flood = [&](const Request&, Response& response) {
      response.start_stream("text/plain");
      const auto piece = Bytes::copy_of(std::string(mib, 'x'));
      try {
        while (true) response.write(piece);
      } catch (const Error&) {
        failed.set_value();
      }
    };
    Server server(loopback, 0, flood, {}, {.write_stall = Millis(stop ? 3'600'000 : 20)});
    const Call call({loopback, server.port()}, {"GET", "/"});
    if (stop) server.stop();
    CHECK(failed.get_future().wait_for(long_wait) == std::future_status::ready);
  }
}

TEST_CASE("requests past the cap are busy, but for a probe") {
  const auto is_probe = [](const Request& request) { return request.path.size() == 2; };
  const Server server(loopback, 0, echo, {}, {.connections = 1, .is_probe = is_probe});
  auto first = connect_to(server);
  first.write(
      "POST /x HTTP/1.1\r\nConnection: close\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n",
      long_wait);
  REQUIRE(first.wait_readable(long_wait));
  Call second({loopback, server.port()}, {"GET", "/"});
  CHECK(parse_error_body(second.status(), second.read_all(kib)).code() == Code::busy);
  CHECK(Call({loopback, server.port()}, {"GET", "/still/there"}).status() == 200);
  first.write("b", long_wait);
  CHECK(read_until(first).ends_with("POST|x||b"));
}

TEST_CASE("idle connections make room for new ones, the oldest first") {
  const Server server(loopback, 0, echo, {}, {.connections = 1, .header_time = 2 * long_wait});
  std::vector<Connection> idle;
  idle.reserve(100);
  while (idle.size() < 100) idle.push_back(connect_to(server));
  CHECK(Call({loopback, server.port()}, {"GET", "/"}).status() == 200);
  CHECK(read_until(idle.front()).empty());
  idle.back().write("GET /x HTTP/1.1\r\nConnection: close\r\n\r\n", long_wait);
  CHECK(read_until(idle.back()).ends_with("GET|x||"));
}

TEST_CASE("a silent client is dropped") {
  const Server server(loopback, 0, echo, {}, {.header_time = Millis(20)});
  CHECK(reply_to(server, "").empty());
  CHECK(!has(reply_to(server, "GET / HT"), "200 OK"));
}

TEST_CASE("a client waits for a slow server but not for a frozen one") {
  const Server slow(loopback, 0, [](const Request& request, Response& response) {
    std::this_thread::sleep_for(Millis(100));
    echo(request, response);
  });
  CHECK(Call({loopback, slow.port()}, {"GET", "/"}, {.quiet = Millis(10)}).status() == 200);

  const Fd frozen = listen_on({loopback, 0});
  const Endpoint endpoint{loopback, local_port(frozen)};
  CHECK(code_thrown_by([&] {
          Call(endpoint, {"GET", "/"}, {.quiet = Millis(10), .probe = Millis(10)});
        }) == Code::unavailable);

  const CancelSignal cancel;
  cancel.raise();
  CHECK(code_thrown_by([&] { Call(endpoint, {"GET", "/"}, {}, cancel.fd()); }) == Code::cancelled);
}

TEST_CASE("a port is exclusive, and free again once its server stops") {
  Server first(loopback, 0, echo);
  CHECK(Call({loopback, first.port()}, {"GET", "/"}).status() == 200);
  CHECK_THROWS_AS(Server(loopback, first.port(), echo), Error);
  first.stop();
  const Server second(loopback, first.port(), echo);
  CHECK(Call({loopback, second.port()}, {"GET", "/"}).status() == 200);
  CHECK(code_thrown_by([&] { Call({loopback, second.port()}, {"GET", "/", "a\r\nb"}); }) ==
        Code::invalid);
}

}  // namespace
}  // namespace hh::http
