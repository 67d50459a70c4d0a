#include "apps/node/sql/pg_server.hpp"

#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <sstream>

#include "apps/node/sql/pg_session.hpp"
#include "runtime/base/text.hpp"
#include "runtime/meta/access/tokens.hpp"
#include "runtime/meta/catalog/permissions.hpp"

namespace hh::pg {
namespace {

constexpr std::chrono::seconds time_to_sign_in{10};
constexpr std::size_t most_strangers = 128;  // A further one ends the oldest.

// What a first message has in place of a version of the protocol.
constexpr std::uint32_t cancel_request = 80877102;
constexpr std::uint32_t tls_request = 80877103;
constexpr std::uint32_t gss_request = 80877104;

std::string take_entry(std::map<std::string, std::string>& greeting, const std::string& name) {
  const auto entry = greeting.extract(name);
  return entry ? entry.mapped() : "";
}

// libpq's `options` has settings as in a command line: -c name=value or --name=value.
void add_options(std::map<std::string, std::string>& settings, const std::string& options) {
  std::istringstream words(options);
  for (std::string word; words >> word;) {
    if (word == "-c") continue;
    if (word.starts_with("-c") || word.starts_with("--")) word.erase(0, 2);
    const std::size_t sign = std::min(word.find('='), word.size());
    settings[word.substr(0, sign)] = word.substr(std::min(sign + 1, word.size()));
  }
}

// A client of a later minor version is told to speak 3.0, without the extensions that it named.
void agree_on_version(Channel& channel, std::uint32_t version,
                      std::map<std::string, std::string>& greeting) {
  std::vector<std::string> unknown;
  for (const auto& entry : greeting) {
    if (entry.first.starts_with("_pq_.")) unknown.push_back(entry.first);
  }
  if (version == 3 << 16 && unknown.empty()) return;
  channel.send('v', [&](std::string& out) {
    put<std::uint32_t>(out, 3 << 16);
    put<std::uint32_t>(out, unknown.size());
    for (const std::string& name : unknown) put_name(out, name);
  });
  for (const std::string& name : unknown) greeting.erase(name);
}

SqlCaller sign_in(const Api& api, const std::string& user, const std::string& database,
                  const std::string& token) {
  const ThreadLoop loop;
  Bearer bearer{token_digest(token), database};
  api.check_open();
  try {
    if (database.empty()) fail(Code::forbidden, "name your project as the database");
    const Rights rights = api.current_rights(bearer);
    if (!same_name(rights.directory().user_named(user), rights.user()))
      fail(Code::unauthenticated, "the token is not of the user {}",
           in_quotes(without_tokens(user)));
    rights.require_place();
    bearer.project = rights.directory().project_named(database);
    return {token, bearer, rights.user()};
  } catch (const Error& error) {
    audit_if_refused(api.node(), error, bearer, "SQL", without_tokens(database));
    if (error.code() != Code::unauthenticated) throw;
    fail(Code::unauthenticated,
         "password authentication failed: the password must be a current token of the user {}",
         in_quotes(without_tokens(user)));
  }
}

}  // namespace

Server::Server(const Api& api, const http::Endpoint& endpoint, tls::ContextRef tls)
    : api_(api),
      tls_(std::move(tls)),
      listener_(http::listen_on(endpoint)),
      acceptor_([this] { accept_clients(); }) {}

void Server::stop() {
  stopping_.raise();
  acceptor_ = {};
  for (Client& client : clients_) client.thread = {};
}

void Server::accept_clients() {
  while (true) {
    try {
      if (!http::wait_for(listener_.get(), POLLIN, std::chrono::hours(1), stopping_.fd())) continue;
      http::Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
      if (!socket) fail_errno("cannot accept a SQL client");
      admit(std::move(socket));
    } catch (...) {
      if (current_error().code() == Code::cancelled) return;
      std::this_thread::sleep_for(http::Millis(50));  // It may be short of descriptors or threads.
    }
  }
}

void Server::admit(http::Fd socket) {
  const int on = 1;  // So that the place of a client whose machine has gone becomes free.
  setsockopt(socket.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  const std::lock_guard lock(mutex_);
  clients_.remove_if([](const Client& client) { return client.socket < 0; });
  if (std::cmp_greater_equal(std::ranges::count(clients_, 0, &Client::key), most_strangers))
    ::shutdown(std::ranges::find(clients_, 0, &Client::key)->socket, SHUT_RDWR);

  Client& client = clients_.emplace_back();
  const int descriptor = socket.get();
  client.thread = std::jthread([this, &client, socket = std::move(socket)]() mutable {
    Channel channel({std::move(socket), stopping_.fd()},
                    std::chrono::seconds(api_.settings().actors.client_timeout_s));
    try {
      try {
        serve(client, channel);
      } catch (const ClientGone&) {
        throw;
      } catch (...) {
        channel.send_error(SqlError::current(), "FATAL");
        channel.flush();
        channel.connection().close_writing();
        channel.connection().drain(http::Millis(500));
      }
    } catch (const std::exception& error) {
      spdlog::debug("a SQL client has gone: {}", error.what());
    }
    const std::lock_guard closing(mutex_);
    client.socket = -1;
  });
  client.socket = descriptor;
}

// Nothing if the client only came to cancel.
std::optional<Server::Greeting> Server::greet(Channel& channel, const http::Deadline& deadline) {
  for (bool is_secure = false;;) {
    const std::string body = channel.receive_untyped(deadline);
    Fields in(body);
    const auto version = in.number<std::uint32_t>();
    if (version == cancel_request) {
      cancel(in.number<std::uint64_t>());
      return std::nullopt;
    }
    if (version == tls_request || version == gss_request) {
      const bool starts_tls = version == tls_request && tls_ && !is_secure;
      channel.connection().write(starts_tls ? "S" : "N", deadline.left());
      if (starts_tls)
        channel.connection().start_tls(tls::Session::accepting(*tls_, tls::Session::Ask::nothing),
                                       deadline.left());
      is_secure |= starts_tls;
      continue;
    }
    if (version >> 16 != 3)
      fail_sql("0A000", "this port speaks version 3 of PostgreSQL's protocol");
    if (tls_ && !is_secure)
      fail_sql("28000", "this cluster takes only TLS; connect with sslmode=verify-full");
    Greeting greeting;
    for (std::string name; !(name = in.name()).empty();) greeting[name] = in.name();
    agree_on_version(channel, version, greeting);
    return greeting;
  }
}

void Server::serve(Client& client, Channel& channel) {
  constexpr std::uint32_t send_password = 3;
  constexpr std::uint32_t signed_in = 0;
  const http::Deadline deadline(time_to_sign_in);
  std::optional<Greeting> greeting = greet(channel, deadline);
  if (!greeting) return;
  const std::string user = take_entry(*greeting, "user");
  const std::string database = take_entry(*greeting, "database");
  // The node keeps only a token's digest, which SCRAM could not check.
  channel.send('R', [&](std::string& out) { put(out, send_password); });
  channel.flush();
  const SqlCaller caller = sign_in(api_, user, database, channel.receive_password(deadline));
  const auto place = api_.sql().connect(caller.user);
  add_options(*greeting, take_entry(*greeting, "options"));
  SessionState state(caller.user, *greeting);

  const std::uint64_t key = api_.node().env.random.next() >> 1 | 1;
  {
    const std::lock_guard lock(mutex_);
    client.key = key;
  }
  channel.send('R', [&](std::string& out) { put(out, signed_in); });
  channel.send('K', [&](std::string& out) { put(out, key); });
  serve_session(api_, channel, caller, std::move(state), client.cancelled);
}

void Server::cancel(std::uint64_t key) {
  const std::lock_guard lock(mutex_);
  const auto client = std::ranges::find(clients_, key, &Client::key);
  if (key != 0 && client != clients_.end()) client->cancelled = true;
}

}  // namespace hh::pg
