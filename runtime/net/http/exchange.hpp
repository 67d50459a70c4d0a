// The server's side of one connection: reading requests, and handing each to the handler.
#pragma once

#include "runtime/net/http/connection.hpp"
#include "runtime/net/http/server.hpp"

namespace hh::http {

struct Service {
  Handler handler;
  Gate gate;
  ServerLimits limits;
  Observer observer;
  tls::ContextRef tls;
};

// Held while a request is read and answered. Between requests a connection is idle, and the server
// may end it to make room.
using Turn = std::shared_ptr<void>;
using TakeTurn = std::function<Turn(bool is_probe)>;  // Throws `busy`.

// Answers one connection's requests until it has to close. Throws if the connection fails.
void serve_connection(Connection& connection, const Service& service, const TakeTurn& take_turn);

}  // namespace hh::http
