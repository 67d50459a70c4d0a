#include "runtime/input/cells.hpp"

#include <map>

namespace hh {

std::uint32_t WriterRows::row_count() const {
  std::uint32_t count = 0;
  for (const CellRun& run : runs) count += run.rows;
  return count;
}

std::vector<CellIndex> find_cells(
    const Layout& layout, std::size_t rows,
    const std::function<std::shared_ptr<arrow::Array>(std::size_t)>& values_of) {
  std::vector<CellIndex> cells(rows);
  std::vector<std::uint32_t> hashes(rows);
  for (const Key& key : layout.keys) {
    const std::size_t column = layout.schema.index_of(key.column);
    hash_column(layout.schema.columns[column].type, *values_of(column), hashes);
    const std::uint32_t buckets = key.sharding.buckets();
    for (std::size_t row = 0; row < rows; ++row) {
      cells[row] = cells[row] * buckets + raw(key.sharding.bucket_of_hash(hashes[row]));
    }
  }
  return cells;
}

std::vector<std::uint32_t> sort_rows(const std::vector<CellIndex>& cells, std::uint32_t cell_count,
                                     std::span<const std::uint16_t> writer_of_bucket,
                                     std::vector<WriterRows>& writers) {
  std::vector<std::uint32_t> next(cell_count);
  for (const CellIndex cell : cells) ++next[cell];

  const std::size_t cells_per_bucket = cell_count / writer_of_bucket.size();
  std::map<std::uint16_t, std::vector<CellRun>> runs_of_writer;
  for (CellIndex cell = 0; cell < cell_count; ++cell) {
    if (next[cell] == 0) continue;
    runs_of_writer[writer_of_bucket[cell / cells_per_bucket]].push_back({cell, next[cell]});
  }
  std::uint32_t start = 0;
  for (auto& [writer, runs] : runs_of_writer) {
    for (const CellRun& run : runs) next[run.cell] = std::exchange(start, start + run.rows);
    writers.push_back({writer, std::move(runs)});
  }

  std::vector<std::uint32_t> order(cells.size());
  for (std::uint32_t row = 0; row < cells.size(); ++row) order[next[cells[row]]++] = row;
  return order;
}

}  // namespace hh
