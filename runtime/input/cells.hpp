// Sorting a chunk's rows by part writer and cell.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "runtime/model/table/layout.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

struct CellRun {
  CellIndex cell = 0;
  std::uint32_t rows = 0;
};

struct WriterRows {
  std::uint16_t writer = 0;
  std::vector<CellRun> runs;  // They cover `rows` in order. A cell's rows keep the input's order.
  Batch rows;                 // In the layout's schema. Shares no memory with other writers' rows.

  std::uint32_t row_count() const;
};

// `values_of` gives a key's values, by its index in the schema.
std::vector<CellIndex> find_cells(
    const Layout& layout, std::size_t rows,
    const std::function<std::shared_ptr<arrow::Array>(std::size_t)>& values_of);

// A counting sort by writer, then cell. Fills in the writers' runs and returns the rows in order.
std::vector<std::uint32_t> sort_rows(const std::vector<CellIndex>& cells, std::uint32_t cell_count,
                                     std::span<const std::uint16_t> writer_of_bucket,
                                     std::vector<WriterRows>& writers);

}  // namespace hh
