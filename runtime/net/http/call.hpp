// The client's side of HTTP.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "runtime/net/http/connection.hpp"
#include "runtime/net/http/message_reader.hpp"

namespace hh::http {

// A server may rightly be silent for long, as when a filter matches nothing. So after each `quiet`
// spell the client asks on another connection whether it is alive, and gives up on it if not.
struct Patience {
  Millis connect{3000};
  Millis quiet{1000};
  Millis probe{3000};
  Millis silence{600'000};  // The limit for a server that is alive.
};

// Who is asking, and whom it trusts.
struct Credentials {
  std::string token;
  std::string project;  // To act in; it may be empty.
  tls::ContextRef tls;  // If set, nothing is sent without TLS.
};

struct Outgoing {
  std::string method;
  std::string target;  // Already percent-encoded.
  Credentials as;
  std::string json;
};

// One request and its response, on a connection of its own. A server that cannot be reached, is
// frozen or cuts the response short throws `unavailable`.
class Call {
 public:
  // Returns once the response's headers are in. `cancel` is a CancelSignal's descriptor.
  Call(Endpoint server, const Outgoing& request, Patience patience = {}, int cancel = -1);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  int status() const { return status_; }

  // At least one byte, or 0 at the body's proper end.
  std::size_t read_some(std::span<char> into) { return reader_.read_body(into); }
  std::string read_all(std::size_t limit);

 private:
  std::size_t receive(std::span<char> into);
  Connection connect(Millis timeout) const;
  bool server_alive() const;

  Endpoint server_;
  tls::ContextRef tls_;
  Patience patience_;
  int cancel_;
  Connection connection_;
  MessageReader reader_;
  int status_ = 0;
};

}  // namespace hh::http
