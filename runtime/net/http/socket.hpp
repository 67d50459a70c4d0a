// TCP addresses, listening and dialling. Sockets are non-blocking and close on exec.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace hh::http {

using Millis = std::chrono::milliseconds;

struct Endpoint {
  std::string host;  // A name, or an address without brackets.
  std::uint16_t port = 0;
  bool secure = false;  // Its URL starts with https.

  static Endpoint parse(std::string_view text);      // "db1:7421", "[::1]:7421"
  static Endpoint parse_url(std::string_view text);  // "http://db1:7421"
  std::string text() const;
  std::string url() const { return (secure ? "https://" : "http://") + text(); }
  auto operator<=>(const Endpoint&) const = default;
};

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept;
  ~Fd();

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// Port 0 takes any free one. Sets SO_REUSEADDR; accepted sockets inherit TCP_NODELAY.
Fd listen_on(const Endpoint& endpoint);
std::uint16_t local_port(const Fd& socket);
bool is_loopback(const Endpoint& endpoint);  // Whether all of its host's addresses are.

// Tries each of the host's addresses within `timeout`, and throws `unavailable`. Sets TCP_NODELAY.
// Looking a name up is bounded by the system's resolver instead. Gives up, with `cancelled`, once
// the descriptor `cancel` is readable.
Fd dial(const Endpoint& endpoint, Millis timeout, int cancel = -1);

// Waits for poll `events`. False after `timeout`; throws `cancelled` once `cancel` is readable.
bool wait_for(int fd, short events, Millis timeout, int cancel = -1);

// A descriptor to pass as `cancel`, so that one thread can end the waits of others for good.
class CancelSignal {
 public:
  CancelSignal();
  void raise() const;
  int fd() const { return fd_.get(); }

 private:
  Fd fd_;
};

}  // namespace hh::http
