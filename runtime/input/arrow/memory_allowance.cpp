#include "runtime/input/arrow/memory_allowance.hpp"

#include <arrow/memory_pool.h>

namespace hh {
namespace {

thread_local MemoryAllowance* current_allowance = nullptr;

}  // namespace

// Arrow's CappedMemoryPool counts the whole process, and would have to outlive every batch.
class MemoryAllowance::Pool final : public arrow::ProxyMemoryPool {
 public:
  Pool() : ProxyMemoryPool(arrow::default_memory_pool()) {}

  arrow::Status Allocate(std::int64_t size, std::int64_t alignment, std::uint8_t** out) override {
    return grow(size, [&] { return ProxyMemoryPool::Allocate(size, alignment, out); });
  }
  arrow::Status Reallocate(std::int64_t old_size, std::int64_t size, std::int64_t alignment,
                           std::uint8_t** data) override {
    return grow(size - old_size,
                [&] { return ProxyMemoryPool::Reallocate(old_size, size, alignment, data); });
  }
  void Free(std::uint8_t* data, std::int64_t size, std::int64_t alignment) override {
    if (current_allowance != nullptr) current_allowance->left_ += size;
    ProxyMemoryPool::Free(data, size, alignment);
  }

 private:
  template <class Allocation>
  static arrow::Status grow(std::int64_t bytes, Allocation allocate) {
    if (current_allowance == nullptr) return allocate();
    if (bytes > current_allowance->left_) {
      current_allowance->exceeded_ = true;
      return arrow::Status::OutOfMemory("the rows take more memory than they are allowed");
    }
    arrow::Status status = allocate();
    if (status.ok()) current_allowance->left_ -= bytes;
    current_allowance->system_refused_ |= status.IsOutOfMemory();
    return status;
  }
};

MemoryAllowance::MemoryAllowance(std::uint64_t bytes) : left_(static_cast<std::int64_t>(bytes)) {
  current_allowance = this;
}

MemoryAllowance::~MemoryAllowance() { current_allowance = nullptr; }

arrow::MemoryPool* MemoryAllowance::pool() {
  static auto* const pool = new Pool;
  return pool;
}

}  // namespace hh
