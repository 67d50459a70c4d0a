// The port that speaks PostgreSQL's protocol. It signs clients in, each on a thread of its own, and
// passes on their requests to cancel. pg_session.hpp takes it from there.
#pragma once

#include <list>
#include <mutex>
#include <thread>

#include "apps/node/api/api.hpp"
#include "apps/node/sql/pg_channel.hpp"

namespace hh::pg {

class Server {
 public:
  // Serves at once. With `tls`, it refuses clients that do not use it.
  Server(const Api& api, const http::Endpoint& endpoint, tls::ContextRef tls);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() { stop(); }

  std::uint16_t port() const { return http::local_port(listener_); }
  void stop();  // Cuts every connection, and waits for their threads.

 private:
  using Greeting = std::map<std::string, std::string>;

  struct Client {
    int socket = -1;        // -1 once it has been closed.
    std::uint64_t key = 0;  // For cancelling. 0 until it has signed in.
    std::atomic<bool> cancelled = false;
    std::jthread thread;
  };

  void accept_clients();
  void admit(http::Fd socket);
  void serve(Client& client, Channel& channel);
  std::optional<Greeting> greet(Channel& channel, const http::Deadline& deadline);
  void cancel(std::uint64_t key);

  const Api& api_;
  const tls::ContextRef tls_;
  const http::Fd listener_;
  const http::CancelSignal stopping_;
  std::mutex mutex_;
  std::list<Client> clients_;  // The oldest first.
  std::jthread acceptor_;
};

}  // namespace hh::pg
