// No size in a file says how large its rows are once decoded: a dictionary repeats one value any
// number of times. So decoding is given an allowance, and takes fewer rows if it runs over.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>

namespace hh {

// While it lives, what this thread holds of pool() may grow by at most `bytes`. Not to be nested.
class MemoryAllowance {
 public:
  explicit MemoryAllowance(std::uint64_t bytes);
  MemoryAllowance(const MemoryAllowance&) = delete;
  MemoryAllowance& operator=(const MemoryAllowance&) = delete;
  ~MemoryAllowance();

  static arrow::MemoryPool* pool();  // Lasts as long as the process.

  // Why an allocation failed. Libraries pass that on as all kinds of error.
  bool exceeded() const { return exceeded_; }
  bool system_refused() const { return system_refused_; }

 private:
  class Pool;

  std::int64_t left_;
  bool exceeded_ = false;
  bool system_refused_ = false;
};

}  // namespace hh
