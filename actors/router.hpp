#pragma once

#include <map>
#include <string>

#include "actors/protocols.hpp"

namespace hh {

struct NodeSecrets {
  std::string cluster_secret;
  std::string admin_token;

  void check_token(std::string_view token) const;  // Throws `unauthenticated`.
};

// Checks who is calling, and passes each request from the wire to the actor that takes it.
class Router final : public Service {
 public:
  Router(NodeId self, NodeSecrets secrets, const NodeActors& actors);

  void authenticate(wire::Hello::Reader hello) override;
  Future<Packet> serve(Caller caller, std::uint64_t method, Packet packet) override;
  void closed(Caller caller) override;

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
  Supervisor& supervisor_;
  std::map<std::uint64_t, Route> routes_;
};

}  // namespace hh
