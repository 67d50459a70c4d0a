// TCP between simulated processes. The links, frames and credit on it are the real ones.
#pragma once

#include "runtime/net/wire/link.hpp"
#include "test/simulation/world.hpp"

namespace hh::sim {

class Network {
 public:
  explicit Network(World& world) : world_(world) {}

  // Bytes to and from the machine wait until then, as TCP would send them again.
  void isolate(const std::string& machine, Span span) {
    isolated_until_[machine] = world_.now() + span;
  }
  bool is_isolated(const std::string& machine) { return world_.now() < isolated_until_[machine]; }
  void heal() { isolated_until_.clear(); }

  std::uint64_t lose_one_in = 0;  // A loss resets the connection, or silences it for good.
  Span extra_delay{};

 private:
  friend class Sockets;
  World& world_;
  std::map<std::string, Instant> isolated_until_;
  std::map<std::string, class Sockets*> listeners_;
  std::uint64_t last_connection_ = 0;
};

// One process's connections, in place of the I/O broker.
class Sockets final : public Peers {
 public:
  using Greeting = std::function<Message<wire::Hello>(const Member& peer)>;

  Sockets(Network& network, Process& process, Greeting greeting);

  void serve(const Member& self, Service& service);
  Future<Packet> send(const Member& to, Method method, Packet packet) override;
  void close_all(bool tell_peers);  // The kernel tells them, unless the power has failed.

 private:
  struct End;
  using EndRef = std::shared_ptr<End>;
  using Route = std::tuple<std::string, NodeId, wire::Lane>;

  Future<Packet> deliver(const Member& to, Method method, Packet packet);
  EndRef dial(const Member& to);
  EndRef accept();
  void with(const EndRef& end, const std::function<void(Link&)>& work);
  void transmit(End& from, std::optional<std::string> bytes);  // nullopt ends the stream.
  void close(const EndRef& end, const Error& reason);
  void tick();

  Network& network_;
  World& world_;
  Process& process_;
  const Greeting greeting_;
  NodeId self_;
  Service* service_ = nullptr;
  std::vector<EndRef> ends_;
  std::map<Route, EndRef> routes_;
};

}  // namespace hh::sim
