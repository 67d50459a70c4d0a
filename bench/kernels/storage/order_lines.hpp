// The rows that the storage benchmarks work on, split into cells as a publish would.
#pragma once

#include <memory>
#include <vector>

#include "runtime/model/table/layout.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

struct OrderLines {
  std::shared_ptr<const Layout> layout;  // Three keys, of four buckets each.
  std::vector<Batch> cells;              // By CellIndex, each in the input's order.
  std::int64_t rows = 0;
};

// Generated in the likeness of TPC-H's lineitem at scale 1, or read from the CSV file that
// HH_BENCH_LINEITEM names.
const OrderLines& order_lines();

}  // namespace hh
