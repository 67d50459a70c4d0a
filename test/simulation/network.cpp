#include "test/simulation/network.hpp"
#include "runtime/meta/catalog/records.hpp"

namespace hh::sim {
namespace {

Packet confirm_unseen(const Packet& packet) {
  const Message<wire::ConfirmCopies> request(packet.body);
  return Call<wire::ConfirmCopies>::reply(
      [&](auto out) { out.setParts(request.get().getParts()); });
}

Packet with_an_input_twice(const Packet& packet) {
  const Message<wire::WriteRuns> request(packet.body);
  const auto in = request.get();
  const auto doubled = Message<wire::WriteRuns>::build([&](wire::WriteRuns::Builder out) {
    out.setAttempt(in.getAttempt());
    out.setVersion(in.getVersion());
    out.setSegment(in.getSegment());
    out.setKey(in.getKey());
    out.setBuckets(in.getBuckets());
    out.setOnlyGuards(in.getOnlyGuards());
    auto inputs = out.initInputs(in.getInputs().size() + 1);
    for (unsigned i = 0; i < inputs.size(); ++i)
      inputs.setWithCaveats(i, in.getInputs()[i % in.getInputs().size()]);
  });
  return {doubled.bytes()};
}

Future<Packet> without_guards(Future<Packet> call) {
  const Packet packet = co_await call;
  const Message<wire::WriteRuns::Reply> reply(packet.body);
  std::vector<Part> parts = decode_all(reply.get().getParts());
  std::erase_if(parts, [](const Part& part) { return part.kind == PartKind::guard; });
  co_return Call<wire::WriteRuns>::reply(
      [&](auto out) { encode_all(parts, out.initParts(parts.size())); });
}

}  // namespace

struct Sockets::End {
  Sockets& owner;
  std::unique_ptr<Link> link;  // Null once it is closed.
  std::weak_ptr<End> other;
  bool silenced = false;
  Instant last_arrival;
  std::deque<std::optional<std::string>> arriving;
};

Sockets::Sockets(Network& network, Process& process, Greeting greeting)
    : network_(network), world_(network.world_), process_(process), greeting_(std::move(greeting)) {
  tick();
}

void Sockets::serve(const Member& self, Service& service) {
  self_ = self.id;
  service_ = &service;
  network_.listeners_[self.address] = this;
}

Future<Packet> Sockets::send(const Member& to, Method method, Packet packet) {
  const bool sorts = method.id == capnp::typeId<wire::WriteRuns>();
  if (sorts && world_.has(Bug::input_gathered_twice)) packet = with_an_input_twice(packet);
  const Future<Packet> reply = deliver(to, method, std::move(packet));
  return sorts && world_.has(Bug::no_guard) ? without_guards(reply) : reply;
}

Future<Packet> Sockets::deliver(const Member& to, Method method, Packet packet) {
  const Promise<Packet> reply;
  if (!process_.alive()) return reply.future();
  if (method.id == capnp::typeId<wire::ConfirmCopies>() &&
      world_.has(Bug::no_confirmation_before_drop)) {
    reply.set(confirm_unseen(packet));
    return reply.future();
  }
  if (service_ != nullptr && to.id == self_)
    return service_->serve({}, method.id, std::move(packet));
  process_.after(0us, [this, to, method, packet = std::move(packet), reply] {
    EndRef& end = routes_[{to.address, to.id, method.lane}];
    if (!end || !end->link) end = dial(to);
    with(end, [&](Link& link) {
      static_cast<CallerLink&>(link).call(method, packet, reply, world_.now());
    });
  });
  return reply.future();
}

Sockets::EndRef Sockets::dial(const Member& to) {
  EndRef end = ends_.emplace_back(std::make_shared<End>(
      End{*this, std::make_unique<CallerLink>(to.name, greeting_(to), world_.now())}));
  if (Sockets* listener = network_.listeners_[to.address]; listener && listener->process_.alive()) {
    const EndRef accepted = listener->accept();
    end->other = accepted;
    accepted->other = end;
  } else {
    process_.after(world_.latency(),
                   [this, end] { close(end, {Code::unavailable, "connection refused"}); });
  }
  return end;
}

Sockets::EndRef Sockets::accept() {
  EndRef end = ends_.emplace_back(std::make_shared<End>(End{*this}));
  const auto to_owner = [this, weak = std::weak_ptr(end)](std::uint64_t request,
                                                          Future<Packet> reply) {
    process_.after(0us, [this, weak, request, reply = std::move(reply)] {
      with(weak.lock(), [&](Link& link) { static_cast<CalleeLink&>(link).answer(request, reply); });
    });
  };
  end->link = std::make_unique<CalleeLink>(*service_, ConnectionId{++network_.last_connection_},
                                           to_owner, world_.now());
  return end;
}

void Sockets::with(const EndRef& end, const std::function<void(Link&)>& work) {
  if (!end || !end->link) return;
  try {
    work(*end->link);
  } catch (const Error& error) {
    return close(end, error);
  }
  std::vector<char> frames;
  for (FrameWriter& output = end->link->output(); !output.empty();) output.write_frame(frames);
  if (frames.empty()) return;
  if (network_.lose_one_in > 0 && world_.one_in(network_.lose_one_in)) {
    ++world_.counts["messages lost"];
    if (world_.one_in(3)) end->silenced = true;
    if (!end->silenced) return close(end, {Code::unavailable, "connection reset"});
  }
  transmit(*end, std::string(frames.begin(), frames.end()));
}

void Sockets::transmit(End& from, std::optional<std::string> bytes) {
  const EndRef to = from.other.lock();
  if (!to || from.silenced) return;
  Sockets& peer = to->owner;
  const Instant leaves = std::max({world_.now(), network_.isolated_until_[process_.machine],
                                   network_.isolated_until_[peer.process_.machine]});
  to->last_arrival =
      std::max(to->last_arrival, leaves + world_.latency() + world_.up_to(network_.extra_delay));
  to->arriving.push_back(std::move(bytes));
  peer.process_.after(std::chrono::ceil<Span>(to->last_arrival - world_.now()), [&peer, to] {
    const auto arrived = std::move(to->arriving.front());
    to->arriving.pop_front();
    if (!arrived) return peer.close(to, {Code::unavailable, "it closed the connection"});
    peer.with(to, [&](Link& link) { link.receive(*arrived, peer.world_.now()); });
  });
}

void Sockets::close(const EndRef& end, const Error& reason) {
  const auto link = std::move(end->link);
  if (!link) return;
  transmit(*end, std::nullopt);
  if (process_.alive()) link->closed(reason);
}

void Sockets::close_all(bool tell_peers) {
  for (const EndRef& end : std::exchange(ends_, {})) {
    end->silenced |= !tell_peers;
    close(end, {Code::cancelled, "the process has ended"});
  }
  routes_.clear();
}

void Sockets::tick() {
  std::erase_if(ends_, [](const EndRef& end) { return !end->link; });
  for (const EndRef& end : std::vector(ends_))
    with(end, [&](Link& link) { link.tick(world_.now()); });
  process_.after(1s, [this] { tick(); });
}

}  // namespace hh::sim
