#pragma once

#include <map>
#include <string>

#include "actors/protocols.hpp"

namespace hh {

struct MessageRule {
  std::string name;
  std::uint64_t id = 0;
  Rule rule = Rule::node;
};

// Of every request that a Router passes on.
std::vector<MessageRule> message_rules();

// Checks who is calling, and passes each request from the wire to the actor that takes it. That
// actor applies the rest of a user's rule, since it knows the table.
class Router final : public Service {
 public:
  Router(const Node& node, std::string cluster_secret, const NodeActors& actors,
         Duration user_timeout);

  Bearer authenticate(wire::Hello::Reader hello, bool anonymous) override;
  Future<Packet> serve(Caller caller, std::uint64_t method, Packet packet) override;
  void closed(Caller caller) override;
  Duration user_timeout() const override { return user_timeout_; }

 private:
  struct Route {
    MessageRule message;
    std::function<Future<Packet>(Caller, Packet)> deliver;
  };

  template <class Request>
  void add_route(Inbox<Call<Request>>& inbox);
  void check_greeting(wire::Hello::Reader hello, const Bearer& bearer, bool anonymous) const;

  const Node& node_;
  std::string cluster_secret_;
  Duration user_timeout_;
  CoordinatorActor& coordinator_;
  std::map<std::uint64_t, Route> routes_;
};

}  // namespace hh
