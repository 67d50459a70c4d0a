#pragma once

#include <atomic>
#include <memory>

#include "actors/actor.hpp"
#include "runtime/base/clock.hpp"
#include "runtime/net/http/socket.hpp"
#include "runtime/net/http/tls_context.hpp"
#include "runtime/net/wire/peers.hpp"

namespace hh {

// All of a process's frame connections, in one CAF I/O broker. CAF's remote actors are not used:
// they cap no message, push back on no sender, and let any peer kill any actor.
class Transport final : public Peers {
 public:
  // Makes the first request of a connection to `peer`.
  using Greeting = std::function<Message<wire::Hello>(const Member& peer)>;

  Transport(ActorSystem& system, Clock& clock, Greeting greeting, tls::ContextRef tls = {});
  ~Transport() override;

  // Serves a listening socket. Requests for `self` then skip the network.
  void serve(http::Fd listener, NodeId self, Service& service);

  Future<Packet> send(const Member& to, Method method, Packet packet) override;

  // Closes every connection. Requests, now and later, fail with `cancelled`.
  void stop();

 private:
  class Broker;
  std::shared_ptr<Broker> broker_;
  NodeId self_;
  std::atomic<Service*> service_ = nullptr;  // Set after self_, which it publishes.
};

}  // namespace hh
