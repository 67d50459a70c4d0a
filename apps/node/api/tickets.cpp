#include "apps/node/api/tickets.hpp"

#include <algorithm>

#include "runtime/meta/access/tokens.hpp"

namespace hh {
namespace {

constexpr Duration ticket_lifetime = std::chrono::minutes(2);
constexpr std::ptrdiff_t most_tickets_a_token = 4;

}  // namespace

std::string Tickets::issue(std::string token, Instant now) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const Entry& entry) { return entry.ends <= now; });
  if (std::ranges::count(entries_, token, &Entry::token) == most_tickets_a_token) {
    entries_.erase(std::ranges::find(entries_, token, &Entry::token));
  }
  std::string ticket = new_token();
  entries_.push_back({token_digest(ticket), std::move(token), now + ticket_lifetime});
  return ticket;
}

std::string Tickets::redeem(std::string_view ticket, Instant now) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(entries_, token_digest(ticket), &Entry::digest);
  if (found == entries_.end() || found->ends <= now) {
    fail(Code::unauthenticated, "the link has been used, or is too old; run `hh console` again");
  }
  std::string token = std::move(found->token);
  entries_.erase(found);
  return token;
}

}  // namespace hh
