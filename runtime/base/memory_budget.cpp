#include "runtime/base/memory_budget.hpp"

#include <algorithm>
#include <mutex>

#include "runtime/base/text.hpp"

namespace hh {
namespace {

constexpr std::size_t small_bytes = 64 * kib;
constexpr Duration longest_wait{5000};
constexpr Duration wait_step{20};

}  // namespace

struct MemoryBudget::Account {
  // Reads ahead stay within this, and a node that uses no more is nearly idle. So what a stream has
  // read ahead never keeps out the block that it needs first.
  std::size_t spare() const { return limit / 4; }

  // These two take `others`, which is what all other claims hold.
  bool fits_receive_limit(std::size_t others, std::size_t bytes) const {
    return others == 0 || others + bytes <= receive_limit;
  }
  bool fits_limit(Use use, std::size_t others, std::size_t bytes) const {
    if (use == Use::read_ahead) return others + bytes <= spare();
    // It must leave as much again, so that large claims cannot shut out smaller ones.
    const std::size_t to_leave = std::min(bytes, limit / 16);
    return others <= spare() || others + bytes + to_leave <= limit;
  }

  Clock& clock;
  const std::size_t limit;
  const std::size_t receive_limit;
  std::mutex mutex;
  std::size_t used = 0;
  std::size_t received = 0;
};

MemoryBudget::MemoryBudget(Clock& clock, std::size_t limit, std::size_t receive_limit)
    : account_(new Account{clock, limit, receive_limit}) {}

ClaimRef MemoryBudget::claim(Use use) const { return std::make_shared<MemoryClaim>(*this, use); }

std::size_t MemoryBudget::limit() const { return account_->limit; }

std::size_t MemoryBudget::used() const {
  const std::lock_guard lock(account_->mutex);
  return account_->used;
}

std::size_t MemoryBudget::received() const {
  const std::lock_guard lock(account_->mutex);
  return account_->received;
}

bool MemoryBudget::has_spare() const { return used() < account_->spare(); }

MemoryClaim::MemoryClaim(const MemoryBudget& budget, MemoryBudget::Use use)
    : account_(budget.account_), use_(use) {}

MemoryClaim::~MemoryClaim() { try_resize(0); }

bool MemoryClaim::try_resize(std::size_t bytes) {
  if (bytes <= small_bytes) bytes = 0;
  if (bytes == bytes_) return true;
  MemoryBudget::Account& account = *account_;
  const bool is_received = use_ == MemoryBudget::Use::received;
  const std::lock_guard lock(account.mutex);
  if (bytes > bytes_) {
    if (!account.fits_limit(use_, account.used - bytes_, bytes)) return false;
    if (is_received && !account.fits_receive_limit(account.received - bytes_, bytes)) return false;
  }
  account.used += bytes - bytes_;
  if (is_received) account.received += bytes - bytes_;
  bytes_ = bytes;
  return true;
}

void MemoryClaim::resize(std::size_t bytes) {
  if (!try_resize(bytes)) refuse(bytes);
}

void MemoryClaim::check_worth_trying() const {
  if (use_ != MemoryBudget::Use::read_ahead) return;
  const std::lock_guard lock(account_->mutex);
  if (account_->used >= account_->spare()) fail(Code::busy, "there is no memory to read ahead");
}

Future<> MemoryClaim::reserve(std::size_t bytes) {
  for (Duration waited{0}; bytes > bytes_ && !try_resize(bytes); waited += wait_step) {
    if (use_ == MemoryBudget::Use::read_ahead || waited >= longest_wait) refuse(bytes);
    try_resize(0);
    co_await account_->clock.sleep(wait_step);
  }
}

void MemoryClaim::refuse(std::size_t bytes) const {
  const std::lock_guard lock(account_->mutex);
  if (use_ == MemoryBudget::Use::received &&
      !account_->fits_receive_limit(account_->received - bytes_, bytes)) {
    fail(Code::busy,
         "the node is busy: rows from other clients fill its receive-buffer of {}; try again later",
         format_size(account_->receive_limit));
  }
  fail(Code::busy,
       "the node is busy: this needs {}, and other requests hold {} of its memory of {}; try again "
       "later",
       format_size(bytes), format_size(account_->used - bytes_), format_size(account_->limit));
}

}  // namespace hh
