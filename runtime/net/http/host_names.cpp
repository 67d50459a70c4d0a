#include "runtime/net/http/host_names.hpp"

#include <netdb.h>

#include <array>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh::http {
namespace {

using LookupClock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds lookup_interval{1000};
constexpr std::chrono::milliseconds wait_for_fresh_answer{500};

struct HostAnswer {
  std::vector<std::string> addresses;
  std::string fault;
};

// Shared with the thread that asks, which may hang for longer than anyone waits.
struct KnownHost {
  std::mutex mutex;
  std::condition_variable answered;
  HostAnswer last{{}, "DNS does not answer"};
  LookupClock::time_point asked = LookupClock::time_point::min();
  bool asking = false;
};

HostAnswer look_up(const std::string& host, int flags) {
  const addrinfo hints{.ai_flags = flags, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &found))
    return {{}, gai_strerror(error)};
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owned(found, freeaddrinfo);
  HostAnswer answer;
  for (; found != nullptr; found = found->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(found->ai_addr, found->ai_addrlen, text.data(), text.size(), nullptr, 0,
                    NI_NUMERICHOST) == 0)
      answer.addresses.emplace_back(text.data());
  }
  return answer;
}

std::shared_ptr<KnownHost> known_host(const std::string& host) {
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<KnownHost>> hosts;
  const std::lock_guard lock(mutex);
  auto& known = hosts[host];
  if (!known) known = std::make_shared<KnownHost>();
  return known;
}

void ask_dns(const std::string& host, const std::shared_ptr<KnownHost>& known) {
  HostAnswer answer = look_up(host, 0);
  const std::lock_guard lock(known->mutex);
  if (!answer.addresses.empty() || known->last.addresses.empty()) known->last = std::move(answer);
  known->asking = false;
  known->answered.notify_all();
}

}  // namespace

std::vector<std::string> addresses_of(const std::string& host, std::chrono::milliseconds patience) {
  if (HostAnswer numeric = look_up(host, AI_NUMERICHOST); !numeric.addresses.empty())
    return std::move(numeric.addresses);
  const auto known = known_host(host);
  std::unique_lock lock(known->mutex);
  const auto now = LookupClock::now();
  if (!known->asking && now > known->asked + lookup_interval) {
    std::thread(ask_dns, host, known).detach();
    known->asking = true;
    known->asked = now;
  }
  const auto deadline = known->last.addresses.empty()
                            ? now + patience
                            : std::min(now + patience, known->asked + wait_for_fresh_answer);
  known->answered.wait_until(lock, deadline, [&] { return !known->asking; });
  if (known->last.addresses.empty())
    fail(Code::unavailable, "cannot find host {}: {}", in_quotes(host), known->last.fault);
  return known->last.addresses;
}

}  // namespace hh::http
