// The rows that a part writer holds for a cell until they fill a block.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "runtime/engine/read/row_codec.hpp"
#include "runtime/model/types/batch_slice.hpp"

namespace hh {

using MemoryGauge = std::shared_ptr<std::atomic<std::size_t>>;

// Rows of many cells as one message brought them. All of it stays in memory, and on the gauge,
// while any cell refers to it.
class ArrivedRows {
 public:
  ArrivedRows(Batch rows, std::size_t bytes, MemoryGauge gauge);
  ArrivedRows(const ArrivedRows&) = delete;
  ArrivedRows& operator=(const ArrivedRows&) = delete;
  ~ArrivedRows() { *gauge_ -= bytes_; }

  const Batch& rows() const { return rows_; }
  std::size_t bytes_per_row() const;

 private:
  Batch rows_;
  std::size_t bytes_;
  MemoryGauge gauge_;
};

class CellRows {
 public:
  static constexpr std::size_t block_rows = 64 * kib;
  static constexpr std::size_t block_bytes = 32 * mib;

  void add(std::shared_ptr<const ArrivedRows> from, std::size_t offset, std::size_t rows);
  void add(CellRows other);

  std::size_t rows() const { return rows_; }
  double blocks() const {
    return std::max(static_cast<double>(rows_) / block_rows,
                    static_cast<double>(bytes_) / block_bytes);
  }
  bool fills_block() const { return rows_ >= block_rows || bytes_ >= block_bytes; }
  bool in_memory() const { return !runs_.empty(); }

  CellRows take_block();  // The oldest rows, up to a block.

  // These two block.
  void spill(SpillFile& spill, const std::shared_ptr<arrow::Schema>& schema);
  BatchSlices load(const std::shared_ptr<arrow::Schema>& schema) const;

 private:
  struct Run {
    std::shared_ptr<const ArrivedRows> from;
    std::size_t offset;
    std::size_t rows;
  };

  void add(SpilledRows spilled);
  Batch gather_runs(const std::shared_ptr<arrow::Schema>& schema) const;

  std::vector<SpilledRows> spilled_;
  std::vector<Run> runs_;
  std::size_t rows_ = 0;
  std::size_t bytes_ = 0;  // An estimate.
};

}  // namespace hh
