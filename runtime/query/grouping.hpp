// GROUP BY over blocks of rows, within a memory limit.
#pragma once

#include <functional>
#include <vector>

#include "runtime/query/accumulator.hpp"

namespace hh {

struct Grouping {
  Schema keys;
  std::vector<Aggregate> aggregates;
  std::size_t memory_bytes = 256 * mib;

  Schema input() const;  // Each column that is needed, once.
  Schema output() const;
};

// Gives rows with the columns of Grouping::input(), then null.
using NextRows = std::function<Batch()>;

struct GroupingIo {
  std::function<NextRows()> read;  // Starts a pass over the rows, always in the same order.
  std::function<void(const Batch&)> write;
  std::function<void(std::size_t bytes)> uses_memory;  // It may throw to stop the work.
};

// Groups that do not fit the memory are split by hash, and take a pass for each share. The result's
// order depends on the rows and `grouping` alone.
void group_rows(const Grouping& grouping, const GroupingIo& io);

}  // namespace hh
