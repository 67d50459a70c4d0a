#include "runtime/net/http/socket.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <climits>
#include <memory>
#include <optional>
#include <system_error>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/net/http/host_names.hpp"

namespace hh::http {
namespace {

constexpr std::chrono::seconds dns_patience{30};

using Address = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

std::optional<Endpoint> split_endpoint(std::string_view text) {
  const auto colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  auto host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const std::string_view marks = bracketed ? ":.%-_" : ".-_";
  const auto allowed = [&](unsigned char c) {
    return std::isalnum(c) != 0 || marks.find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (host.empty() || !std::ranges::all_of(host, allowed)) return std::nullopt;

  std::uint16_t port = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data() + colon + 1, end, port);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return Endpoint{std::string(host), port};
}

std::vector<Address> resolve(const Endpoint& endpoint) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  const auto port = std::to_string(endpoint.port);
  std::vector<Address> addresses;
  for (const std::string& numeric : addresses_of(endpoint.host, dns_patience)) {
    addrinfo* found = nullptr;
    if (const int error = getaddrinfo(numeric.c_str(), port.c_str(), &hints, &found))
      fail(Code::unavailable, "cannot use the address {}: {}", numeric, gai_strerror(error));
    addresses.emplace_back(found, freeaddrinfo);
  }
  return addresses;
}

void enable_option(const Fd& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.get(), level, option, &on, sizeof on);
}

Fd open_socket(const addrinfo& address) {
  Fd opened(socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (opened) enable_option(opened, IPPROTO_TCP, TCP_NODELAY);
  return opened;
}

// Returns errno's value, or 0.
int connect_within(const Fd& socket, const addrinfo& address, Millis timeout, int cancel) {
  if (connect(socket.get(), address.ai_addr, address.ai_addrlen) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  if (!wait_for(socket.get(), POLLOUT, timeout, cancel)) return ETIMEDOUT;
  int error = 0;
  socklen_t size = sizeof error;
  return getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

}  // namespace

Endpoint Endpoint::parse(std::string_view text) {
  if (auto endpoint = split_endpoint(text)) return *endpoint;
  fail(Code::invalid, "{} is not an address; write HOST:PORT, or [ADDRESS]:PORT for IPv6",
       in_quotes(text));
}

Endpoint Endpoint::parse_url(std::string_view text) {
  const bool secure = fold_case(text).starts_with("https://");
  if (secure || fold_case(text).starts_with("http://")) {
    auto rest = text.substr(text.find("//") + 2);
    if (rest.ends_with('/')) rest.remove_suffix(1);
    auto endpoint = split_endpoint(rest);
    if (!endpoint) endpoint = split_endpoint(std::string(rest) + (secure ? ":443" : ":80"));
    if (endpoint) return {endpoint->host, endpoint->port, secure};
  }
  fail(Code::invalid, "{} is not a node's URL; write http://HOST:PORT, or https:// for TLS",
       in_quotes(text));
}

std::string Endpoint::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

Fd& Fd::operator=(Fd&& other) noexcept {
  const Fd old(std::exchange(fd_, other.release()));
  return *this;
}

Fd::~Fd() {
  if (fd_ >= 0) close(fd_);
}

Fd listen_on(const Endpoint& endpoint) {
  int error = 0;
  for (const Address& address : resolve(endpoint)) {
    Fd socket = open_socket(*address);
    if (socket) {
      enable_option(socket, SOL_SOCKET, SO_REUSEADDR);
      if (bind(socket.get(), address->ai_addr, address->ai_addrlen) == 0 &&
          listen(socket.get(), SOMAXCONN) == 0) {
        return socket;
      }
    }
    error = errno;
    // Settling for the host's other address would leave two servers behind one name.
    if (error == EADDRINUSE) break;
  }
  fail(Code::io, "cannot listen on {}: {}", endpoint.text(),
       std::generic_category().message(error));
}

std::uint16_t local_port(const Fd& socket) {
  sockaddr_in6 address{};  // The port lies at the same offset in both families.
  socklen_t size = sizeof address;
  if (getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size) != 0) {
    fail_errno("cannot read a socket's port");
  }
  return ntohs(address.sin6_port);
}

bool is_loopback(const Endpoint& endpoint) {
  return std::ranges::all_of(resolve(endpoint), [](const Address& each) {
    const auto* four = reinterpret_cast<const sockaddr_in*>(each->ai_addr);
    const auto* six = reinterpret_cast<const sockaddr_in6*>(each->ai_addr);
    return each->ai_family == AF_INET
               ? ntohl(four->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
               : IN6_IS_ADDR_LOOPBACK(&six->sin6_addr);
  });
}

Fd dial(const Endpoint& endpoint, Millis timeout, int cancel) {
  const auto addresses = resolve(endpoint);
  const auto count = std::ssize(addresses);
  int error = 0;
  for (const Address& address : addresses) {
    Fd socket = open_socket(*address);
    error = socket ? connect_within(socket, *address, timeout / count, cancel) : errno;
    if (error == 0) return socket;
  }
  fail(Code::unavailable, "cannot connect to {}: {}", endpoint.text(),
       std::generic_category().message(error));
}

bool wait_for(int fd, short events, Millis timeout, int cancel) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  std::array<pollfd, 2> watched{{{fd, events, 0}, {cancel, POLLIN, 0}}};
  while (true) {
    const auto left = std::chrono::ceil<Millis>(deadline - std::chrono::steady_clock::now());
    const int ready = poll(watched.data(), watched.size(),
                           static_cast<int>(std::clamp<Millis::rep>(left.count(), 0, INT_MAX)));
    if (watched[1].revents != 0) fail(Code::cancelled, "cancelled");
    if (ready >= 0) return ready > 0;
    if (errno != EINTR) fail_errno("cannot wait for a socket");
  }
}

CancelSignal::CancelSignal() : fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!fd_) fail_errno("cannot create an event descriptor");
}

void CancelSignal::raise() const { eventfd_write(fd_.get(), 1); }

}  // namespace hh::http
