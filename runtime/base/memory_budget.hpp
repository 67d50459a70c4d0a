// One account of the memory that a node's requests take up together.
//
// Work claims what it holds: a read the rows that wait for its client, a sort its buffers, an
// upload its process. A claim that does not fit waits a few seconds or is refused with `busy`. No
// claim waits for good, since two that each hold some memory could then wait for each other.
#pragma once

#include <memory>

#include "runtime/base/bytes.hpp"
#include "runtime/base/clock.hpp"

namespace hh {

class MemoryClaim;
using ClaimRef = std::shared_ptr<MemoryClaim>;

// Thread-safe. Copies share one account.
class MemoryBudget {
 public:
  enum class Use : std::uint8_t {
    work,
    read_ahead,  // Nobody waits for it yet, so it gets only memory that is to spare.
    received,    // Clients' messages, which also count against `receive_limit`.
  };

  MemoryBudget(Clock& clock, std::size_t limit, std::size_t receive_limit);

  ClaimRef claim(Use use = Use::work) const;  // Of no bytes, at first.

  std::size_t limit() const;
  std::size_t used() const;
  std::size_t received() const;
  bool has_spare() const;

 private:
  friend class MemoryClaim;
  struct Account;

  std::shared_ptr<Account> account_;
};

// Gives its bytes back when it goes. One call at a time, from any thread.
//
// A small claim always fits, so that a lookup, a commit or an abort gets through. So does one of
// any size on a node that is nearly idle, so that no stored row is too large to read.
class MemoryClaim {
 public:
  MemoryClaim(const MemoryBudget& budget, MemoryBudget::Use use);
  MemoryClaim(const MemoryClaim&) = delete;
  MemoryClaim& operator=(const MemoryClaim&) = delete;
  ~MemoryClaim();

  bool try_resize(std::size_t bytes);  // Shrinking always succeeds.
  void resize(std::size_t bytes);      // Throws `busy`.

  // Throws `busy` for a read ahead that is bound to be refused, which saves doing it.
  void check_worth_trying() const;

  // Grows to at least `bytes`, when there is room. It gives up what it has while it waits, so its
  // owner must hold nothing. Throws `busy` after a few seconds, or at once for a read ahead.
  Future<> reserve(std::size_t bytes);

 private:
  [[noreturn]] void refuse(std::size_t bytes) const;

  const std::shared_ptr<MemoryBudget::Account> account_;
  const MemoryBudget::Use use_;
  std::size_t bytes_ = 0;
};

}  // namespace hh
