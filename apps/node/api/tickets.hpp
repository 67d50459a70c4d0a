#pragma once

#include <deque>
#include <mutex>
#include <string>

#include "runtime/base/clock.hpp"

namespace hh {

// Codes that stand for a token once, so that `hh console` need not put the token in a URL. They are
// only in this node's memory. Thread-safe.
class Tickets {
 public:
  std::string issue(std::string token, Instant now);         // A token's earlier ones may end.
  std::string redeem(std::string_view ticket, Instant now);  // Throws `unauthenticated`.

 private:
  struct Entry {
    std::string digest;
    std::string token;
    Instant ends;
  };

  std::mutex mutex_;
  std::deque<Entry> entries_;  // Oldest first.
};

}  // namespace hh
