#include "actors/transport/broker.hpp"

#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <atomic>
#include <caf/io/broker.hpp>
#include <caf/io/middleman.hpp>

#include "actors/caf_actor.hpp"
#include "runtime/base/executor.hpp"
#include "runtime/net/http/tls_session.hpp"
#include "runtime/net/wire/link.hpp"

namespace hh {
namespace {

using caf::io::connection_handle;

constexpr std::size_t max_connections = 8192;
// CAF zeroes what the last read left unused, so reads are large only while they come back full.
constexpr std::size_t read_bytes = 64 * kib;
constexpr std::size_t large_read_bytes = 256 * kib;
constexpr std::size_t unflushed_bytes = max_frame_bytes;  // CAF's own buffer has no limit.
constexpr Duration dial_timeout{3000};
constexpr Duration tick_interval{1000};

Error stopped_error() { return {Code::cancelled, "this process is stopping"}; }

}  // namespace

// Its state is touched only by jobs posted to the broker, on CAF's I/O thread.
class Transport::Broker : public std::enable_shared_from_this<Broker> {
 public:
  Broker(Clock& clock, Greeting greeting, tls::ContextRef tls)
      : clock_(clock), greeting_(std::move(greeting)), tls_(std::move(tls)) {}

  void start(caf::actor_system& system) {
    // With no argument to pass on, CAF would dereference a null pointer to an empty tuple.
    actor_ = system.middleman().spawn_broker(
        [](caf::io::broker* self, const std::shared_ptr<Broker>& shared) {
          return shared->behave(self);
        },
        shared_from_this());
    post([this] { tick(); });
  }

  void post(Job job) { caf::anon_send(actor_, Wake{std::move(job)}); }

  void serve(int listener, Service& service) {
    service_ = &service;
    self_->add_doorman(listener);
  }

  void call(const Member& to, Method method, Packet packet, const Promise<Packet>& reply) {
    if (stopped_) return reply.fail(stopped_error());
    const Route route{to.address, to.id, method.lane};
    if (!routes_.contains(route)) dial(to, route);
    const ConnectionId id = routes_.at(route);
    with(id, [&](Connection& connection) {
      static_cast<CallerLink&>(*connection.link)
          .call(method, std::move(packet), reply, clock_.now());
    });
  }

  void stop() {
    if (stopped_.exchange(true)) return;
    stop_dialling_.raise();
    dialling_.stop();
    const Promise<> done;
    post([this, done] {
      while (!connections_.empty()) close(connections_.begin()->first, stopped_error());
      self_->quit();
      done.set();
    });
    done.future().wait_until_ready(std::chrono::seconds(10));
  }

  bool stopped() const { return stopped_; }

 private:
  using Route = std::tuple<std::string, NodeId, wire::Lane>;
  struct Connection {
    std::unique_ptr<Link> link;
    std::optional<Route> route;               // If we dialled.
    std::optional<connection_handle> handle;  // Once connected. CAF reuses these.
    std::size_t unflushed = 0;
    std::optional<tls::Session> tls;
  };

  caf::behavior behave(caf::io::broker* self) {
    self_ = self;
    self->set_default_handler(caf::drop);
    return {
        [shared = shared_from_this()](Wake& wake) { std::exchange(wake.job, nullptr)(); },
        [this](const caf::io::new_connection_msg& opened) { accept(opened.handle); },
        [this](const caf::io::new_data_msg& data) {
          with(id_of(data.handle), [&](Connection& connection) {
            const std::size_t next = data.buf.size() < read_bytes ? read_bytes : large_read_bytes;
            self_->configure_read(data.handle, caf::io::receive_policy::at_most(next));
            receive(connection, {data.buf.data(), data.buf.size()});
          });
        },
        [this](const caf::io::data_transferred_msg& sent) {
          with(id_of(sent.handle),
               [&](Connection& connection) { connection.unflushed -= sent.written; });
        },
        [this](const caf::io::connection_closed_msg& closed) {
          close(id_of(closed.handle), {Code::unavailable, "it closed the connection"});
        },
        [](const caf::io::acceptor_closed_msg&) { spdlog::error("the frame port has closed"); }};
  }

  ConnectionId id_of(connection_handle handle) const {
    const auto found = by_handle_.find(handle);
    return found == by_handle_.end() ? ConnectionId{} : found->second;
  }

  // Runs `work` on a connection, if it is still open, and sends what that produced. A failure
  // closes that connection alone.
  template <class Work>
  void with(ConnectionId id, Work work) {
    const auto found = connections_.find(id);
    if (found == connections_.end()) return;
    try {
      work(found->second);
      flush(found->second);
    } catch (...) {
      const Error error = current_error();
      if (!found->second.route) spdlog::warn("closing a connection: {}", error.what());
      close(id, error);
    }
  }

  void receive(Connection& connection, std::string_view bytes) {
    if (!connection.tls) return connection.link->receive(bytes, clock_.now());
    connection.tls->receive(bytes);
    if (!connection.tls->shake_hands()) return;
    if (!connection.route && !connection.tls->peer_is_certified()) {
      static_cast<CalleeLink&>(*connection.link).mark_anonymous();
    }
    plain_.resize(read_bytes);
    while (const std::size_t size = connection.tls->read(plain_)) {
      connection.link->receive({plain_.data(), size}, clock_.now());
    }
    // Or a peer that goes on after closing its session would fill our memory.
    if (connection.tls->readable()) fail(Code::unavailable, "it closed the connection");
  }

  void flush(Connection& connection) {
    FrameWriter& output = connection.link->output();
    if (!connection.handle || (output.empty() && !connection.tls)) return;
    std::vector<char>& buffer = self_->wr_buf(*connection.handle);
    const std::size_t before = buffer.size();
    const bool open = !connection.tls || connection.tls->shake_hands();
    if (connection.tls) connection.tls->move_output_to(buffer);
    while (open && !output.empty() &&
           connection.unflushed + buffer.size() - before < unflushed_bytes) {
      if (connection.tls) {
        plain_.clear();
        output.write_frame(plain_);
        connection.tls->write({plain_.data(), plain_.size()});
        connection.tls->move_output_to(buffer);
      } else {
        output.write_frame(buffer);
      }
    }
    if (buffer.size() == before) return;
    connection.unflushed += buffer.size() - before;
    self_->flush(*connection.handle);
  }

  void attach(ConnectionId id, Connection& connection, connection_handle handle) {
    connection.handle = handle;
    by_handle_[handle] = id;
    self_->ack_writes(handle, true);
    self_->configure_read(handle, caf::io::receive_policy::at_most(read_bytes));
  }

  void accept(connection_handle handle) {
    if (connections_.size() >= max_connections) return hang_up(handle);
    const ConnectionId id{++last_id_};
    const auto to_owner = [shared = shared_from_this(), id](std::uint64_t request,
                                                            Future<Packet> reply) {
      shared->post([broker = shared.get(), id, request, reply = std::move(reply)] {
        broker->with(id, [&](Connection& connection) {
          static_cast<CalleeLink&>(*connection.link).answer(request, reply);
        });
      });
    };
    Connection& connection = connections_[id];
    connection.link = std::make_unique<CalleeLink>(*service_, id, to_owner, clock_.now());
    attach(id, connection, handle);
    with(id, [&](Connection& accepted) {
      if (tls_) accepted.tls = tls::Session::accepting(*tls_, tls::Session::Ask::certificate);
    });
  }

  // CAF's own dialling would block all I/O.
  void dial(const Member& to, const Route& route) {
    const ConnectionId id{++last_id_};
    const std::string name = fmt::format("{} at {}", to.name, to.address);
    connections_[id] = {
        std::make_unique<CallerLink>(name, greeting_(to), clock_.now()), route, {}, 0};
    routes_[route] = id;
    const auto dialled = run_on(dialling_, [address = to.address, cancel = stop_dialling_.fd()] {
      return http::dial(http::Endpoint::parse(address), dial_timeout, cancel);
    });
    dialled.on_ready([this, id, dialled, address = to.address] {
      post([this, id, dialled, address] {
        if (stopped_) return;
        with(id, [&](Connection& connection) {
          if (tls_) {
            connection.tls = tls::Session::connecting(*tls_, http::Endpoint::parse(address).host);
          }
          attach(id, connection, self_->add_scribe(dialled.take().release()));
        });
      });
    });
  }

  // CAF sees the end of the stream and frees the socket. Its own close() would first wait for a
  // frozen peer to take what is queued.
  void hang_up(connection_handle handle) {
    if (!self_->valid(handle)) return;
    ::shutdown(static_cast<int>(handle.id()), SHUT_RDWR);
    self_->configure_read(handle, caf::io::receive_policy::at_most(read_bytes));
  }

  void close(ConnectionId id, const Error& reason) {
    const auto entry = connections_.extract(id);
    if (!entry) return;
    const Connection& connection = entry.mapped();
    if (connection.route) routes_.erase(*connection.route);
    if (connection.handle) {
      by_handle_.erase(*connection.handle);
      hang_up(*connection.handle);
    }
    connection.link->closed(reason);
  }

  void tick() {
    if (stopped_) return;
    std::vector<ConnectionId> ids;
    ids.reserve(connections_.size());
    for (const auto& [id, connection] : connections_) ids.push_back(id);
    for (const ConnectionId id : ids) {
      with(id, [&](Connection& connection) { connection.link->tick(clock_.now()); });
    }
    const auto slept = clock_.sleep(tick_interval);
    slept.on_ready([shared = shared_from_this(), slept] {
      if (!slept.error()) shared->post([broker = shared.get()] { broker->tick(); });
    });
  }

  Clock& clock_;
  const Greeting greeting_;
  const tls::ContextRef tls_;
  std::vector<char> plain_;  // On its way into or out of a TLS session.
  caf::actor actor_;
  caf::io::broker* self_ = nullptr;
  Service* service_ = nullptr;
  std::atomic<bool> stopped_ = false;
  http::CancelSignal stop_dialling_;
  WorkerPool dialling_{"dialling", 16};

  std::uint64_t last_id_ = 0;
  std::map<ConnectionId, Connection> connections_;
  std::map<connection_handle, ConnectionId> by_handle_;
  std::map<Route, ConnectionId> routes_;
};

Transport::Transport(ActorSystem& system, Clock& clock, Greeting greeting, tls::ContextRef tls)
    : broker_(std::make_shared<Broker>(clock, std::move(greeting), std::move(tls))) {
  broker_->start(system.caf().system);
}

Transport::~Transport() { stop(); }

void Transport::serve(http::Fd listener, NodeId self, Service& service) {
  self_ = self;
  service_ = &service;
  broker_->post(
      [broker = broker_.get(), fd = listener.release(), &service] { broker->serve(fd, service); });
}

Future<Packet> Transport::send(const Member& to, Method method, Packet packet) {
  const Promise<Packet> reply;
  if (broker_->stopped()) {
    reply.fail(stopped_error());
  } else if (Service* service = service_; service != nullptr && to.id == self_) {
    return service->serve({}, method.id, std::move(packet));
  } else {
    broker_->post([broker = broker_.get(), to, method, packet = std::move(packet),
                   reply]() mutable { broker->call(to, method, std::move(packet), reply); });
  }
  return reply.future();
}

void Transport::stop() { broker_->stop(); }

}  // namespace hh
