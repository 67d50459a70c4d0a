#pragma once

#include <atomic>
#include <memory>

namespace hh {

// Memory that clients' messages may take up together. It refuses rather than waits, since whatever
// waited would hold that memory too. Thread-safe; copies share one account.
class Allowance {
 public:
  using Claim = std::shared_ptr<void>;  // Given back when its last copy goes.

  explicit Allowance(std::size_t bytes) : limit_(bytes) {}

  // Throws `busy`. A small message always fits, so that a commit or an abort gets through, and so
  // does one of any size that comes alone.
  Claim claim(std::size_t bytes) const;
  std::size_t used() const { return *used_; }

 private:
  std::size_t limit_;
  std::shared_ptr<std::atomic<std::size_t>> used_ = std::make_shared<std::atomic<std::size_t>>();
};

}  // namespace hh
