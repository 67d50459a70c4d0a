#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/net/http/socket.hpp"
#include "runtime/net/http/tls_session.hpp"

namespace hh::http {

// A connected socket on which every wait has a limit. All of HTTP's bytes pass through here.
// Failures are thrown as `unavailable`, or as `cancelled` once `cancel` is readable.
class Connection {
 public:
  Connection(Fd socket, int cancel) : socket_(std::move(socket)), cancel_(cancel) {}

  // All later bytes go through the session. Returns once its handshake is done.
  void start_tls(tls::Session session, Millis timeout);
  bool peer_starts_tls(Millis timeout) const;  // False only if it has sent something else.

  bool wait_readable(Millis timeout);
  // At least one byte, or 0 when the peer has closed.
  std::size_t read_some(std::span<char> into, Millis timeout);
  // `stall` limits the time without progress.
  void write(std::span<const std::string_view> pieces, Millis stall);
  void write(std::string_view piece, Millis stall) { write({&piece, 1}, stall); }

  bool peer_closed(Millis wait = {}) const;
  void close_writing();
  // Closing with input unread resets the connection, which can destroy a reply on its way. This
  // discards input until the peer closes or `timeout` passes.
  void drain(Millis timeout);

 private:
  std::size_t read_socket(std::span<char> into, Millis timeout);
  void write_socket(std::span<const std::string_view> pieces, Millis stall);
  bool feed_tls(Millis timeout);  // False if nothing came in time.
  void flush_tls(Millis stall);

  Fd socket_;
  int cancel_;
  std::optional<tls::Session> tls_;
  bool socket_ended_ = false;  // Under TLS.
};

class Deadline {
 public:
  explicit Deadline(Millis timeout) : at_(std::chrono::steady_clock::now() + timeout) {}

  Millis left() const { return std::chrono::ceil<Millis>(at_ - std::chrono::steady_clock::now()); }
  bool passed() const { return left().count() <= 0; }

 private:
  std::chrono::steady_clock::time_point at_;
};

}  // namespace hh::http
