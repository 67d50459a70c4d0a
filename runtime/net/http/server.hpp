// A blocking HTTP/1.1 server with a thread for each connection.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/bytes.hpp"
#include "runtime/net/http/error_body.hpp"
#include "runtime/net/http/socket.hpp"
#include "runtime/net/http/tls_context.hpp"

namespace hh::http {

class Connection;

struct Request {
  std::string method;
  std::vector<std::string> path;                            // Percent-decoded: {"v1", "tables"}.
  std::map<std::string, std::string, std::less<>> query;    // Percent-decoded.
  std::map<std::string, std::string, std::less<>> headers;  // Names in lower case.
  std::string body;
  std::string id;  // The client's X-Request-Id if that is short and plain, else a random one.

  // For the gate to set. `held` is kept until the request has been answered. `take_body` gets the
  // body in pieces, in place of `body` and with no limit.
  std::shared_ptr<void> held;
  std::function<void(std::string_view)> take_body;

  std::string_view header(std::string_view name) const;  // Empty if absent; any case.
};

// Either one send(), or start_stream(), any writes and finish(). Each throws `unavailable` when the
// peer is gone or takes nothing for ServerLimits::write_stall.
class Response {
 public:
  struct Framing {
    bool keep_alive = false;
    bool chunked = true;     // HTTP/1.0 has no chunks: its streams end by closing.
    bool head_only = false;  // The answer to HEAD has no body.
    std::string request_id;
  };
  Response(Connection& connection, Millis write_stall, Framing framing)
      : connection_(connection), write_stall_(write_stall), framing_(std::move(framing)) {}

  void add_header(std::string_view name, std::string_view value);  // Never a client's text.
  void send(int status, std::string_view content_type, std::string_view body);
  void send_error(const Error& error);

  void start_stream(std::string_view content_type);  // With status 200.
  void write(std::span<const Bytes> pieces);         // One chunk, gathered without copying.
  void write(const Bytes& piece) { write({&piece, 1}); }
  void finish();
  void abort();  // Cuts the connection after what was written, with no terminator.

  int status() const { return status_; }
  bool started() const { return stage_ != Stage::fresh; }
  bool is_cut() const { return stage_ == Stage::cut; }
  bool reusable() const { return stage_ == Stage::done && framing_.keep_alive; }
  bool peer_gone(Millis wait = {}) const;  // Lets long, silent work stop early.

 private:
  enum class Stage : std::uint8_t { fresh, streaming, done, cut };
  std::string head(int status, std::string_view content_type, std::string_view length_line);
  void require(Stage stage) const;
  void transmit(std::span<const std::string_view> pieces, Stage next);

  Connection& connection_;
  Millis write_stall_;
  Framing framing_;
  std::string headers_;
  Stage stage_ = Stage::fresh;
  int status_ = 0;
};

// Called on many threads at once. What it throws becomes an error response if none has started.
// A stream that it leaves unfinished is cut.
using Handler = std::function<void(const Request&, Response&)>;

// Sees a request before its body is read, and refuses it by throwing.
using Gate = std::function<void(Request&)>;

struct Outcome {
  int status = 0;
  std::optional<Error> error;  // Also one that cut a stream short.
  std::chrono::duration<double> time{};
};

// Hears of each request that has ended, even one that was malformed or refused.
using Observer = std::function<void(const Request&, const Outcome&)>;

struct ServerLimits {
  // That are in the middle of a request. A further request gets 503 `busy`, unless it is a probe.
  // Idle connections may take up the rest, and a few more; a new one then ends the longest idle.
  std::size_t connections = 256;
  std::size_t header_bytes = 16 * kib;
  std::size_t body_bytes = 16 * mib;
  Millis header_time{10'000};  // From connecting, or from a later request's first byte.
  Millis body_time{60'000};
  Millis idle_time{30'000};  // Between requests.
  Millis write_stall{60'000};
  std::function<bool(const Request&)> is_probe;  // Of whether the server is alive.
};

// Answers `OPTIONS *` by itself, which is how clients tell a slow server from a frozen one.
class Server {
 public:
  // Serves at once. Port 0 takes any free one.
  Server(const std::string& host, std::uint16_t port, Handler handler, Gate gate = {},
         ServerLimits limits = {}, Observer observer = {}, tls::ContextRef tls = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  std::uint16_t port() const;
  // Cuts every connection and waits for the handlers to return. Not to be called from one.
  void stop();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace hh::http
