#include "actors/router.hpp"

#include "runtime/wire/credentials.hpp"

namespace hh {
namespace {

template <class Request>
constexpr bool comes_by_wire = false;
template <class Request>
constexpr bool comes_by_wire<Call<Request>> = true;

Future<Packet> refusal(Code code, const std::string& message) {
  const Promise<Packet> reply;
  reply.fail({code, message});
  return reply.future();
}

}  // namespace

void NodeSecrets::check_token(std::string_view token) const {
  if (!same_secret(token, admin_token)) {
    fail(Code::unauthenticated, "the token is missing or wrong; set HH_TOKEN to this cluster's");
  }
}

template <class Request>
void Router::add_route(Inbox<Call<Request>>& inbox) {
  const auto deliver = [&inbox](Caller caller, const Packet& packet) {
    return inbox.ask({caller, Message<Request>(packet.body), packet.joined_attachment()});
  };
  routes_[capnp::typeId<Request>()] = {Request::SENDER, deliver};
}

template <class... Requests>
void Router::route_to(Actor<Requests...>& actor) {
  const auto add = [&]<class Request>(Inbox<Request>& inbox) {
    if constexpr (comes_by_wire<Request>) add_route(inbox);
  };
  (add(static_cast<Inbox<Requests>&>(actor)), ...);
}

Router::Router(NodeId self, NodeSecrets secrets, const NodeActors& actors)
    : self_(self), secrets_(std::move(secrets)), supervisor_(*actors.supervisor) {
  route_to(*actors.supervisor);
  route_to(*actors.segregator);
  route_to(*actors.writer);
  route_to(*actors.gossiper);
  route_to(*actors.reader);
  route_to(*actors.repairer);
}

void Router::authenticate(wire::Hello::Reader hello) {
  const std::string credential = text_of(hello.getCredential());
  if (const auto target = decode_id<NodeId>(hello.getTarget()); target && target != self_) {
    fail(Code::unavailable, "another node has that address now");
  }
  if (hello.getRole() == wire::Role::USER) return secrets_.check_token(credential);
  if (hello.getRole() != wire::Role::NODE ||
      !same_secret(credential, node_credential(secrets_.cluster_secret, self_))) {
    fail(Code::unauthenticated, "the cluster secret is wrong; all nodes need the same secret-file");
  }
}

Future<Packet> Router::serve(Caller caller, std::uint64_t method, Packet packet) {
  const auto route = routes_.find(method);
  if (route == routes_.end()) {
    return refusal(Code::unsupported, "this node does not know the request; upgrade it");
  }
  if (route->second.sender == wire::Role::NODE && caller.role != wire::Role::NODE) {
    return refusal(Code::forbidden, "only a node may send that request");
  }
  return route->second.deliver(caller, std::move(packet));
}

void Router::closed(Caller caller) {
  if (caller.role == wire::Role::USER)
    supervisor_.ask(ConnectionClosed{caller.connection}).detach();
}

}  // namespace hh
