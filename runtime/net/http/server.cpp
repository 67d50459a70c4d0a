#include "runtime/net/http/server.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <list>
#include <mutex>
#include <thread>

#include "runtime/base/error.hpp"
#include "runtime/net/http/exchange.hpp"

namespace hh::http {
namespace {

constexpr std::size_t spare_connections = 32;

}  // namespace

class Server::State {
 public:
  State(const Endpoint& endpoint, Service service)
      : service_(std::move(service)),
        listener_(listen_on(endpoint)),
        port_(local_port(listener_)),
        acceptor_([this] { accept_until_stopped(); }) {}

  std::uint16_t port() const { return port_; }

  void stop() {
    std::call_once(stop_once_, [this] {
      stopping_.raise();
      acceptor_.join();
      listener_ = {};
      {
        const std::lock_guard lock(mutex_);
        for (const auto& worker : workers_) {
          if (worker.socket >= 0) shutdown(worker.socket, SHUT_RDWR);
        }
      }
      workers_.clear();
    });
  }

 private:
  struct Worker {
    int socket = -1;  // Under `mutex_`; reset before it is closed, when the thread is about to end.
    // Also under `mutex_`.
    bool has_turn = false;
    bool has_had_turn = false;
    bool evicted = false;
    std::chrono::steady_clock::time_point idle_since = std::chrono::steady_clock::now();
    std::jthread thread;
  };

  void accept_until_stopped() {
    bool short_of_resources = false;
    while (true) {
      try {
        // The listener stays readable while descriptors are short, so pause rather than spin.
        if (std::exchange(short_of_resources, false)) wait_for(-1, 0, Millis(100), stopping_.fd());
        if (!wait_for(listener_.get(), POLLIN, std::chrono::hours(24), stopping_.fd())) continue;
        Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
        if (socket) {
          admit(std::move(socket));
        } else {
          short_of_resources = errno != EAGAIN && errno != ECONNABORTED && errno != EINTR;
        }
      } catch (...) {
        const Code code = current_error().code();
        if (code == Code::cancelled) return;
        short_of_resources = code != Code::unavailable;
      }
    }
  }

  void admit(Fd socket) {
    const std::lock_guard lock(mutex_);
    workers_.remove_if([](const Worker& worker) { return worker.socket < 0; });
    const int descriptor = socket.get();
    Connection connection(std::move(socket), stopping_.fd());
    if (!make_room()) return turn_away(connection);

    auto& worker = workers_.emplace_back();
    worker.thread = std::jthread([this, &worker, connection = std::move(connection)]() mutable {
      try {
        serve_connection(connection, service_,
                         [&](bool is_probe) { return take_turn(worker, is_probe); });
      } catch (const std::exception&) {
        connection.close_writing();  // The peer is gone, so there is nobody to tell.
      }
      const std::lock_guard done(mutex_);
      worker.socket = -1;
    });
    worker.socket = descriptor;
  }

  // Those that have never asked for anything go first: they need no token to get there.
  bool make_room() {
    const auto open = std::ranges::count(workers_, false, &Worker::evicted);
    if (std::cmp_less(open, service_.limits.connections + spare_connections)) return true;
    Worker& idlest = *std::ranges::min_element(workers_, {}, [](const Worker& each) {
      return std::tuple(each.has_turn || each.evicted, each.has_had_turn, each.idle_since);
    });
    if (idlest.has_turn || idlest.evicted) return false;
    shutdown(idlest.socket, SHUT_RDWR);
    idlest.evicted = true;
    return true;
  }

  Turn take_turn(Worker& worker, bool is_probe) {
    const std::lock_guard lock(mutex_);
    if (worker.evicted) fail(Code::unavailable, "the connection was closed to make room");
    const auto running = std::ranges::count(workers_, true, &Worker::has_turn);
    if (!is_probe && std::cmp_greater_equal(running, service_.limits.connections)) throw at_limit();
    worker.has_turn = true;
    worker.has_had_turn |= !is_probe;
    return {nullptr, [this, &worker](void*) {
              const std::lock_guard ended(mutex_);
              worker.has_turn = false;
              worker.idle_since = std::chrono::steady_clock::now();
            }};
  }

  Error at_limit() const {
    return {Code::busy, fmt::format("the node is at its limit of {} requests at once; try again",
                                    service_.limits.connections)};
  }

  void turn_away(Connection& connection) const {
    if (service_.tls) return;  // A handshake would hold up this thread.
    Response(connection, Millis(0), {}).send_error(at_limit());
    connection.close_writing();
    connection.drain(Millis(0));
  }

  Service service_;
  CancelSignal stopping_;
  Fd listener_;
  std::uint16_t port_;
  std::once_flag stop_once_;
  std::mutex mutex_;
  std::list<Worker> workers_;
  std::thread acceptor_;
};

Server::Server(const std::string& host, std::uint16_t port, Handler handler, Gate gate,
               ServerLimits limits, Observer observer, tls::ContextRef tls)
    : state_(std::make_unique<State>(Endpoint{host, port},
                                     Service{std::move(handler), std::move(gate), std::move(limits),
                                             std::move(observer), std::move(tls)})) {}

Server::~Server() { stop(); }
std::uint16_t Server::port() const { return state_->port(); }
void Server::stop() { state_->stop(); }

}  // namespace hh::http
