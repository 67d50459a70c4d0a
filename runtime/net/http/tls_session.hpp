#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "runtime/net/http/tls_context.hpp"

namespace hh::tls {

// One end of a TLS connection. It knows nothing of sockets: its owner moves bytes in and out, on
// one thread at a time. Failures are thrown as `unavailable`.
class Session {
 public:
  // A peer that is asked may show no certificate, but one that it shows must be good. A browser
  // that is asked may trouble its user.
  enum class Ask : std::uint8_t { nothing, certificate };
  static Session accepting(const Context& context, Ask ask);
  // The peer's certificate must be for `host`, a name or an address.
  static Session connecting(const Context& context, const std::string& host);

  void receive(std::string_view bytes);
  void move_output_to(std::vector<char>& bytes);  // Appends. Any other call may make more.

  bool shake_hands();  // Whether that has finished. The calls below need it.
  bool peer_is_certified() const;

  bool readable();                         // Whether read() has bytes, or the peer has closed.
  std::size_t read(std::span<char> into);  // 0 if it has none.
  void write(std::string_view bytes);
  void close();

 private:
  explicit Session(const Context& context);
  bool settle(int result);

  std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
  bool peer_closed_ = false;
};

// Shakes hands with itself in memory, and throws what another node that dials `host` would meet.
void check_own_certificate(const Context& context, const std::string& host);

}  // namespace hh::tls
