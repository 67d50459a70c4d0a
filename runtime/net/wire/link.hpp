// The two ends of a connection: authentication, request ids, credit, deadlines and heartbeats.
// A link knows nothing of sockets. Its owner moves bytes in and out, on one thread, and closes the
// connection if a call throws.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "runtime/net/wire/frame.hpp"
#include "runtime/net/wire/peers.hpp"

namespace hh {

// Credit. A caller starts no request while this much is unanswered, and a callee checks it.
constexpr std::size_t window_bytes = 32 * mib;
constexpr std::size_t window_requests = 256;

class Link {
 public:
  Link(std::size_t max_packet_bytes, Instant now)
      : reader_(max_packet_bytes), opened_(now), heard_(now) {}
  virtual ~Link() = default;

  virtual void receive(std::string_view bytes, Instant now);
  FrameWriter& output() { return writer_; }

  virtual void tick(Instant now) = 0;  // About once a second.
  virtual void closed(const Error& reason) = 0;

 protected:
  virtual void on_parcel(Parcel parcel) = 0;

  FrameReader reader_;
  FrameWriter writer_;
  Instant opened_;
  Instant heard_;
};

// The end that dialled. It only asks.
class CallerLink final : public Link {
 public:
  CallerLink(std::string peer_name, const Message<wire::Hello>& hello, Instant now);

  void call(Method method, Packet packet, const Promise<Packet>& reply, Instant now);
  void tick(Instant now) override;
  void closed(const Error& reason) override;

 private:
  struct Request {
    std::uint64_t method;
    Packet packet;  // Until it is sent.
    std::size_t bytes;
    Instant deadline;
    Promise<Packet> reply;
  };

  void on_parcel(Parcel parcel) override;
  void send_within_credit();
  bool busy() const { return !accepted_ || !waiting_.empty() || !sent_.empty(); }

  std::string peer_name_;
  bool stays_open_;
  bool accepted_ = false;
  std::uint64_t last_request_ = 0;
  std::deque<Request> waiting_;  // When it is full, call() fails with `busy`.
  std::size_t waiting_bytes_ = 0;
  std::map<std::uint64_t, Request> sent_;
  std::size_t sent_bytes_ = 0;
};

// The end that accepted. It only answers.
class CalleeLink final : public Link {
 public:
  // Called from any thread with a request's id and finished reply; it must get them to answer().
  using Return = std::function<void(std::uint64_t, Future<Packet>)>;

  CalleeLink(Service& service, ConnectionId connection, Return to_owner, Instant now);

  void mark_anonymous() { anonymous_ = true; }  // As Service::authenticate() means it.
  void receive(std::string_view bytes, Instant now) override;
  void answer(std::uint64_t request, const Future<Packet>& reply);
  void tick(Instant now) override;
  void closed(const Error& reason) override;

 private:
  void on_parcel(Parcel parcel) override;
  void greet(const Parcel& parcel);

  Service& service_;
  ConnectionId connection_;
  Return to_owner_;
  bool anonymous_ = false;
  bool greeted_ = false;
  bool too_new_ = false;
  std::optional<Caller> caller_;
  std::map<std::uint64_t, std::size_t> unanswered_;  // Sizes by request id.
  std::size_t unanswered_bytes_ = 0;
  Instant last_tick_;
};

}  // namespace hh
