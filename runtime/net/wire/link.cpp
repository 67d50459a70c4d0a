#include "runtime/net/wire/link.hpp"

#include "runtime/base/text.hpp"

namespace hh {
namespace {

using std::chrono::seconds;

constexpr std::size_t max_stranger_packet = 4 * kib;
constexpr std::size_t max_user_packet = 132 * mib;  // The largest chunk, and its format.
constexpr std::size_t max_node_packet = gib;
constexpr std::size_t max_queued_bytes = 2 * gib;
constexpr std::size_t max_queued_requests = 65536;

constexpr seconds greeting_timeout{5};
constexpr seconds callee_silence{10};
constexpr seconds caller_silence{60};
constexpr seconds idle_timeout{30};  // Under caller_silence, so that the caller hangs up first.

constexpr std::uint64_t hello_request = 0;

}  // namespace

void Link::receive(std::string_view bytes, Instant now) {
  heard_ = now;
  while (auto parcel = reader_.read(bytes)) on_parcel(std::move(*parcel));
}

CallerLink::CallerLink(std::string peer_name, const Message<wire::Hello>& hello, Instant now)
    : Link(max_stranger_packet, now),
      peer_name_(std::move(peer_name)),
      // A user's transactions last only as long as its connection.
      stays_open_(hello.get().getRole() == wire::Role::USER) {
  writer_.push(
      {FrameKind::request, hello_request, capnp::typeId<wire::Hello>(), {hello.bytes(), {}}});
}

void CallerLink::call(Method method, Packet packet, const Promise<Packet>& reply, Instant now) {
  const std::size_t bytes = packet.size();
  if (bytes > max_node_packet) {
    return reply.fail(
        {Code::invalid, fmt::format("a message of {} is over the limit of {}; use a "
                                    "smaller --chunk-size or --slice-size",
                                    format_size(bytes), format_size(max_node_packet))});
  }
  if (waiting_bytes_ + bytes > max_queued_bytes || waiting_.size() >= max_queued_requests) {
    return reply.fail({Code::busy, fmt::format("too much is queued for {}", peer_name_)});
  }
  if (!busy() && !stays_open_) heard_ = now;  // Silence while nothing was asked means nothing.
  waiting_bytes_ += bytes;
  waiting_.push_back({method.id, std::move(packet), bytes, now + method.deadline, reply});
  send_within_credit();
}

void CallerLink::send_within_credit() {
  while (accepted_ && !waiting_.empty() && sent_bytes_ < window_bytes &&
         sent_.size() < window_requests) {
    Request request = std::move(waiting_.front());
    waiting_.pop_front();
    waiting_bytes_ -= request.bytes;
    sent_bytes_ += request.bytes;
    writer_.push({FrameKind::request, ++last_request_, request.method, std::move(request.packet)});
    sent_.emplace(last_request_, std::move(request));
  }
}

void CallerLink::on_parcel(Parcel parcel) {
  if (!accepted_) {
    if (parcel.kind == FrameKind::failure) throw failure_from(parcel.packet);
    accepted_ = true;
    reader_.allow(max_node_packet);
  } else {
    const auto request = sent_.extract(parcel.request);
    if (!request || parcel.kind == FrameKind::request) {
      fail(Code::corrupt, "it answered a request that was not made");
    }
    sent_bytes_ -= request.mapped().bytes;
    if (parcel.kind == FrameKind::reply) {
      request.mapped().reply.set(std::move(parcel.packet));
    } else {
      request.mapped().reply.fail(failure_from(parcel.packet));
    }
  }
  send_within_credit();
}

void CallerLink::tick(Instant now) {
  if (!busy() && !stays_open_) {
    if (now - heard_ > idle_timeout) fail(Code::unavailable, "the connection was idle");
    return;
  }
  if (now - heard_ > callee_silence) {
    fail(Code::unavailable, "it has been silent for {} s", callee_silence.count());
  }
  const Error late(Code::unavailable, fmt::format("{} did not answer in time", peer_name_));
  // A late request keeps its credit until it is answered, as the callee counts it.
  for (const auto& [id, request] : sent_) {
    if (request.deadline < now) request.reply.fail(late);
  }
  std::erase_if(waiting_, [&](const Request& request) {
    if (request.deadline >= now) return false;
    waiting_bytes_ -= request.bytes;
    request.reply.fail(late);
    return true;
  });
  if (writer_.empty()) writer_.push_heartbeat();
}

void CallerLink::closed(const Error& reason) {
  const bool final = reason.code() == Code::unauthenticated || reason.code() == Code::cancelled ||
                     reason.code() == Code::forbidden || reason.code() == Code::unsupported;
  const Error error = final ? reason.within(peer_name_)
                            : Error(Code::unavailable,
                                    fmt::format("cannot reach {}: {}", peer_name_, reason.what()));
  for (const auto& [id, request] : sent_) request.reply.fail(error);
  for (const Request& request : waiting_) request.reply.fail(error);
}

CalleeLink::CalleeLink(Service& service, ConnectionId connection, Return to_owner, Instant now)
    : Link(max_stranger_packet, now),
      service_(service),
      connection_(connection),
      to_owner_(std::move(to_owner)),
      last_tick_(now) {}

void CalleeLink::receive(std::string_view bytes, Instant now) {
  if (too_new_) return;
  try {
    Link::receive(bytes, now);
  } catch (const Error& error) {
    if (greeted_ || error.code() != Code::unsupported) throw;
    // Refused like any greeting, so that a later release learns which protocol to fall back to.
    too_new_ = true;
    writer_.push({FrameKind::failure, hello_request, 0, failure_packet(error)});
  }
}

void CalleeLink::greet(const Parcel& parcel) {
  if (std::exchange(greeted_, true) || parcel.method != capnp::typeId<wire::Hello>()) {
    fail(Code::unauthenticated, "it sent a request without authenticating");
  }
  const Message<wire::Hello> hello(parcel.packet.body);
  try {
    caller_ =
        Caller{hello.get().getRole(), connection_, service_.authenticate(hello.get(), anonymous_)};
  } catch (const Error& refusal) {
    // The connection stays for the peer to read this, and tick() then ends it.
    return writer_.push({FrameKind::failure, parcel.request, 0, failure_packet(refusal)});
  }
  reader_.allow(caller_->role == wire::Role::NODE ? max_node_packet : max_user_packet);
  writer_.push({FrameKind::reply, parcel.request, 0, Call<wire::Hello>::reply()});
}

void CalleeLink::on_parcel(Parcel parcel) {
  if (parcel.kind != FrameKind::request) fail(Code::corrupt, "it sent a reply to nothing");
  if (!caller_) return greet(parcel);
  if (unanswered_bytes_ >= window_bytes || unanswered_.size() >= window_requests ||
      writer_.queued_bytes() > max_queued_bytes) {
    fail(Code::invalid, "it sent more than its credit allows");
  }
  if (!unanswered_.emplace(parcel.request, parcel.packet.size()).second) {
    fail(Code::corrupt, "it used a request id twice");
  }
  unanswered_bytes_ += parcel.packet.size();
  const Future<Packet> reply = service_.serve(*caller_, parcel.method, std::move(parcel.packet));
  reply.on_ready([to_owner = to_owner_, id = parcel.request, reply] { to_owner(id, reply); });
}

void CalleeLink::answer(std::uint64_t request, const Future<Packet>& reply) {
  unanswered_bytes_ -= unanswered_.extract(request).mapped();
  if (reply.error()) {
    writer_.push({FrameKind::failure, request, 0, failure_packet(*reply.error())});
  } else {
    writer_.push({FrameKind::reply, request, 0, reply.take()});
  }
}

void CalleeLink::tick(Instant now) {
  if (!caller_ && now - opened_ > greeting_timeout) {
    fail(Code::unauthenticated, "it did not authenticate within {} s", greeting_timeout.count());
  }
  const bool user = caller_ && caller_->role == wire::Role::USER;
  if (const Duration limit = user ? service_.user_timeout() : caller_silence;
      now - heard_ > limit) {
    fail(Code::unavailable, "it has been silent for {} s", limit.count() / 1000);
  }
  if (caller_ && heard_ >= last_tick_ && writer_.empty()) writer_.push_heartbeat();
  last_tick_ = now;
}

void CalleeLink::closed(const Error& /*reason*/) {
  if (caller_) service_.closed(*caller_);
}

}  // namespace hh
