#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "runtime/query/condition.hpp"

namespace hh {

// Finds the rows for which a condition is TRUE. It takes a window of rows at a time, and each test
// strikes rows out of the window's mask. Thread-safe.
class RowMatcher {
 public:
  // Batches will have `columns`, in that order. `condition` must outlive the matcher.
  RowMatcher(const Condition& condition, std::vector<TestedColumn> columns);

  std::vector<std::uint32_t> matching_rows(const arrow::RecordBatch& batch) const;

 private:
  using Sieve = std::function<void(const arrow::ArrayDataVector& columns, std::size_t first_row,
                                   std::span<std::uint8_t> mask)>;

  Sieve sieve_for(const Condition& condition) const;
  Sieve junction_sieve(const Junction& junction) const;
  std::size_t position_of(const TestedColumn& column) const;
  void check_columns(const arrow::RecordBatch& batch) const;

  std::vector<TestedColumn> columns_;
  Sieve sieve_;
};

}  // namespace hh
