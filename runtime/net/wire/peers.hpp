// Asking other processes, and being asked. schema/wire.capnp lists the requests.
#pragma once

#include <capnp/generated-header-support.h>

#include "runtime/base/clock.hpp"
#include "runtime/model/ring/ring.hpp"
#include "runtime/net/wire/frame.hpp"
#include "schema/wire.capnp.h"

namespace hh {

enum class ConnectionId : std::uint64_t {};  // Never reused.
constexpr ConnectionId this_process{};

// What a user has presented. What that allows is looked up anew each time.
struct Bearer {
  std::string token_digest;
  std::string project;  // To act in; it may be empty.
};

struct Caller {
  wire::Role role = wire::Role::NODE;
  ConnectionId connection{};
  Bearer bearer;  // A user's.
};

struct Method {
  std::uint64_t id = 0;
  wire::Lane lane = wire::Lane::CONTROL;
  Duration deadline{};

  template <class Request>
  static Method of() {
    return {capnp::typeId<Request>(), Request::LANE,
            std::chrono::seconds(Request::DEADLINE_SECONDS)};
  }
};

// A request, as the actor that serves it receives it.
template <class Request>
struct Call {
  using Reply = Packet;

  typename Request::Reader get() const { return body.get(); }

  // `fill` takes the reply's builder.
  template <class Fill>
  static Packet reply(Fill&& fill) {
    return {Message<typename Request::Reply>::build(fill).bytes(), {}};
  }
  static Packet reply() {
    return reply([](auto) {});
  }

  Caller caller;
  Message<Request> body;
  Bytes attachment;
};

template <class Request>
struct Answer {
  typename Request::Reply::Reader get() const { return body.get(); }

  Message<typename Request::Reply> body;
  Bytes attachment;
};

// For a member of a request's union that a newer version has added.
[[noreturn]] inline void refuse_unknown_request() {
  fail(Code::unsupported, "the request is from a newer version; upgrade this node");
}

// Thread-safe.
class Peers {
 public:
  virtual ~Peers() = default;

  // Fails with `unavailable` if the peer is unreachable or misses the deadline, in which case it
  // may or may not have acted, and with `busy` if too much is already queued for it.
  virtual Future<Packet> send(const Member& to, Method method, Packet packet) = 0;

  // `fill` takes the request's builder, and runs before this returns.
  template <class Request, class Fill>
  Future<Answer<Request>> call(const Member& to, Fill&& fill, std::vector<Bytes> attachment = {}) {
    return call(to, Message<Request>::build(fill), std::move(attachment));
  }

  template <class Request>
  Future<Answer<Request>> call(const Member& to, const Message<Request>& request,
                               std::vector<Bytes> attachment = {}) {
    Packet packet{request.bytes(), std::move(attachment)};
    return answer<Request>(send(to, Method::of<Request>(), std::move(packet)));
  }

  // The same request to each. The answers are in their order.
  template <class Request>
  std::vector<Future<Answer<Request>>> call_each(const std::vector<Member>& members,
                                                 const Message<Request>& request,
                                                 const std::vector<Bytes>& attachment = {}) {
    std::vector<Future<Answer<Request>>> answers;
    answers.reserve(members.size());
    for (const Member& member : members) answers.push_back(call(member, request, attachment));
    return answers;
  }

  template <class Request, class Fill>
  std::vector<Future<Answer<Request>>> call_each(const std::vector<Member>& members, Fill&& fill) {
    const auto request = Message<Request>::build(fill);
    return call_each<Request>(members, request, {});
  }

 private:
  template <class Request>
  static Future<Answer<Request>> answer(const Future<Packet>& sent) {
    const Promise<Answer<Request>> promise;
    sent.on_ready([sent, promise] {
      if (sent.error()) return promise.fail(*sent.error());
      const Packet reply = sent.take();
      promise.set({Message<typename Request::Reply>(reply.body), reply.joined_attachment()});
    });
    return promise.future();
  }
};

// What a listening process does with connections. Called on the I/O thread, so it must not block.
class Service {
 public:
  virtual ~Service() = default;
  // Throws to refuse. `anonymous`: the connection has TLS, and the peer showed no certificate.
  virtual Bearer authenticate(wire::Hello::Reader hello, bool anonymous) = 0;
  virtual Future<Packet> serve(Caller caller, std::uint64_t method, Packet packet) = 0;
  virtual void closed(Caller caller) = 0;
  // How long a user may be silent before its connection is closed.
  virtual Duration user_timeout() const { return std::chrono::seconds(60); }
};

}  // namespace hh
