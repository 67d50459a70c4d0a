#pragma once

#include <map>
#include <string>

#include "actors/protocols.hpp"
#include "runtime/async/allowance.hpp"

namespace hh {

struct NodeSecrets {
  std::string cluster_secret;
  std::string admin_token;

  void check_token(std::string_view token) const;  // Throws `unauthenticated`.
};

struct ClientLimits {
  Allowance memory{gib};
  Duration timeout = std::chrono::seconds(60);
};

// Checks who is calling, and passes each request from the wire to the actor that takes it.
class Router final : public Service {
 public:
  Router(NodeId self, NodeSecrets secrets, const NodeActors& actors, ClientLimits limits = {});

  void authenticate(wire::Hello::Reader hello) override;
  Future<Packet> serve(Caller caller, std::uint64_t method, Packet packet) override;
  void closed(Caller caller) override;
  Duration user_timeout() const override { return limits_.timeout; }

 private:
  struct Route {
    wire::Role sender;
    std::function<Future<Packet>(Caller, Packet)> deliver;
  };

  template <class... Requests>
  void route_to(Actor<Requests...>& actor);
  template <class Request>
  void add_route(Inbox<Call<Request>>& inbox);

  NodeId self_;
  NodeSecrets secrets_;
  ClientLimits limits_;
  Supervisor& supervisor_;
  std::map<std::uint64_t, Route> routes_;
};

}  // namespace hh
