#include "actors/router.hpp"

#include <capnp/schema.h>

#include "runtime/base/log.hpp"
#include "runtime/meta/access/tokens.hpp"
#include "runtime/meta/catalog/permissions.hpp"
#include "runtime/net/wire/credentials.hpp"

namespace hh {
namespace {

// Calls `visit` with the pointer to each actor and the type of each of its requests from the wire.
template <class Visit>
void for_each_message(const NodeActors& actors, Visit visit) {
  const auto of_actor = [&]<class... Requests>(const std::unique_ptr<Actor<Requests...>>& actor) {
    const auto of_request = [&]<class Request>(std::type_identity<Request> request) {
      if constexpr (requires { visit(actor, request); }) visit(actor, request);
    };
    (of_request(std::type_identity<Requests>()), ...);
  };
  of_actor(actors.coordinator);
  of_actor(actors.segregator);
  of_actor(actors.rewriter);
  of_actor(actors.writer);
  of_actor(actors.gossiper);
  of_actor(actors.reader);
  of_actor(actors.repairer);
  of_actor(actors.registrar);
  of_actor(actors.ingester);
}

template <class Request, class... Others>
constexpr bool is_one_of = (std::is_same_v<Request, Others> || ...);

template <class Request>
MessageRule rule_of() {
  constexpr bool opens = is_one_of<Request, wire::Describe, wire::Begin>;
  constexpr bool writes = is_one_of<Request, wire::BeginAttempt, wire::Chunk, wire::FinishAttempt,
                                    wire::Commit, wire::Abort>;
  static_assert((Request::SENDER == wire::Role::USER) == (opens || writes),
                "a user's request needs a rule");
  return {capnp::Schema::from<Request>().getShortDisplayName().cStr(), capnp::typeId<Request>(),
          opens    ? Rule::owner
          : writes ? Rule::writer
                   : Rule::node};
}

// Whose owners should see a refusal of it.
template <class Request>
std::string project_of(const Bytes& body, const Bearer& bearer) {
  if constexpr (is_one_of<Request, wire::Describe, wire::Begin>) {
    try {
      return TableName::parse(text_of(Message<Request>(body).get().getTable())).project;
    } catch (const std::exception&) {
      // It names no table, then.
    }
  }
  return bearer.project;
}

Future<Packet> refusal(const Error& error) {
  const Promise<Packet> reply;
  reply.fail(error);
  return reply.future();
}

template <class Request>
LogFields fields_of(const Bytes& body) {
  LogFields fields{{"call", rule_of<Request>().name}};
  try {
    const Message<Request> message(body);
    const auto in = message.get();
    if constexpr (requires { in.getTransaction(); }) {
      fields.push_back({"request", decode_id<TransactionId>(in.getTransaction()).hex()});
    }
    if constexpr (requires { in.getAttempt(); }) {
      fields.push_back({"attempt", decode_id<AttemptId>(in.getAttempt()).hex()});
    }
  } catch (const std::exception&) {
    // A malformed request, as its error says.
  }
  return fields;
}

// The other codes are the caller's mistakes, or news of nodes that are down.
void log_failure(const Error& error, LogFields fields) {
  const bool ours = error.code() == Code::io || error.code() == Code::corrupt ||
                    error.code() == Code::internal || error.code() == Code::busy;
  fields.push_back({"code", std::string(code_name(error.code()))});
  log_with(ours ? spdlog::level::warn : spdlog::level::debug, error.what(), fields);
}

}  // namespace

std::vector<MessageRule> message_rules() {
  std::vector<MessageRule> rules;
  for_each_message({}, [&]<class Request>(const auto&, std::type_identity<Call<Request>>) {
    rules.push_back(rule_of<Request>());
  });
  return rules;
}

template <class Request>
void Router::add_route(Inbox<Call<Request>>& inbox) {
  const auto deliver = [&inbox, &node = node_](const Caller& caller, const Packet& packet) {
    auto reply = inbox.ask({caller, Message<Request>(packet.body), packet.joined_attachment()});
    reply.on_ready([&node, reply, bearer = caller.bearer, body = packet.body] {
      if (!reply.error()) return;
      log_failure(*reply.error(), fields_of<Request>(body));
      audit_if_refused(node, *reply.error(), bearer, rule_of<Request>().name,
                       project_of<Request>(body, bearer));
    });
    return reply;
  };
  routes_[capnp::typeId<Request>()] = {rule_of<Request>(), deliver};
}

Router::Router(const Node& node, std::string cluster_secret, const NodeActors& actors,
               Duration user_timeout)
    : node_(node),
      cluster_secret_(std::move(cluster_secret)),
      user_timeout_(user_timeout),
      coordinator_(*actors.coordinator) {
  for_each_message(actors,
                   [this]<class Request>(const auto& actor, std::type_identity<Call<Request>>) {
                     if (actor) this->add_route<Request>(*actor);
                   });
}

Bearer Router::authenticate(wire::Hello::Reader hello, bool anonymous) {
  if (const auto target = decode_id<NodeId>(hello.getTarget()); target && target != node_.self.id) {
    fail(Code::unavailable, "another node has that address now");
  }
  Bearer bearer;
  if (hello.getRole() == wire::Role::USER) {
    bearer = {token_digest(text_of(hello.getCredential())), text_of(hello.getProject())};
  }
  try {
    check_greeting(hello, bearer, anonymous);
  } catch (const Error& error) {
    audit_if_refused(node_, error, bearer, "Hello", bearer.project);
    throw;
  }
  return bearer;
}

void Router::check_greeting(wire::Hello::Reader hello, const Bearer& bearer, bool anonymous) const {
  if (hello.getRole() == wire::Role::USER) {
    if (!node_.access->directory()->tokens.contains(bearer.token_digest) &&
        !node_.contact->is_in_touch(node_.env.clock.now())) {
      fail(Code::unavailable, "it is out of touch with ZooKeeper, and may not know the token yet");
    }
    last_known_rights(node_, bearer);
    return;
  }
  if (anonymous) fail(Code::unauthenticated, "a node must show a certificate; set tls-cert-file");
  if (hello.getRole() != wire::Role::NODE ||
      !same_secret(text_of(hello.getCredential()),
                   node_credential(cluster_secret_, node_.self.id))) {
    fail(Code::unauthenticated, "the cluster secret is wrong; all nodes need the same secret-file");
  }
}

Future<Packet> Router::serve(Caller caller, std::uint64_t method, Packet packet) {
  const auto route = routes_.find(method);
  if (route == routes_.end()) {
    return refusal({Code::unsupported, "this node does not know the request; upgrade it"});
  }
  const MessageRule& message = route->second.message;
  try {
    if (caller.role != wire::Role::NODE) {
      if (message.rule == Rule::node) fail(Code::forbidden, "only a node may send that request");
      last_known_rights(node_, caller.bearer);  // The token may have ended since the greeting.
    }
    // What nodes send each other follows from what users were allowed to send.
    const ClaimRef claim = node_.memory.claim(MemoryBudget::Use::received);
    if (caller.role == wire::Role::USER) claim->resize(packet.size());
    auto reply = route->second.deliver(caller, std::move(packet));
    reply.on_ready([claim] {});
    return reply;
  } catch (const Error& error) {
    log_failure(error, {});
    audit_if_refused(node_, error, caller.bearer, message.name, caller.bearer.project);
    return refusal(error);
  }
}

void Router::closed(Caller caller) {
  if (caller.role == wire::Role::USER)
    coordinator_.ask(ConnectionClosed{caller.connection})
        .detach("aborting a client's transactions");
}

}  // namespace hh
