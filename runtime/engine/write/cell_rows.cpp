#include "runtime/engine/write/cell_rows.hpp"

#include <arrow/array/builder_base.h>
#include <arrow/record_batch.h>
#include "runtime/model/types/coded_columns.hpp"

namespace hh {
namespace {

// Each slice has a cost in every step that follows, so shorter runs are copied together.
constexpr std::size_t rows_worth_a_slice = 64;

}  // namespace

ArrivedRows::ArrivedRows(Batch rows, std::size_t bytes, MemoryGauge gauge)
    : rows_(std::move(rows)), bytes_(bytes), gauge_(std::move(gauge)) {
  *gauge_ += bytes_;
}

std::size_t ArrivedRows::bytes_per_row() const {
  return 1 + bytes_ / std::max<std::size_t>(1, rows_->num_rows());
}

void CellRows::add(std::shared_ptr<const ArrivedRows> from, std::size_t offset, std::size_t rows) {
  if (rows == 0) return;
  rows_ += rows;
  bytes_ += rows * from->bytes_per_row();
  runs_.push_back({std::move(from), offset, rows});
}

void CellRows::add(SpilledRows spilled) {
  rows_ += spilled.rows;
  bytes_ += spilled.range.size;
  spilled_.push_back(std::move(spilled));
}

void CellRows::add(CellRows other) {
  for (SpilledRows& spilled : other.spilled_) add(std::move(spilled));
  for (Run& run : other.runs_) add(std::move(run.from), run.offset, run.rows);
}

CellRows CellRows::take_block() {
  CellRows all = std::exchange(*this, {});
  CellRows block;
  for (SpilledRows& spilled : all.spilled_)
    (block.fills_block() ? *this : block).add(std::move(spilled));
  for (const Run& run : all.runs_) {
    std::size_t taken = 0;
    if (!block.fills_block()) {
      const std::size_t room = 1 + (block_bytes - block.bytes_) / run.from->bytes_per_row();
      taken = std::min({run.rows, block_rows - block.rows_, room});
    }
    block.add(run.from, run.offset, taken);
    add(run.from, run.offset + taken, run.rows - taken);
  }
  return block;
}

Batch CellRows::gather_runs(const std::shared_ptr<arrow::Schema>& schema) const {
  std::int64_t rows = 0;
  for (const Run& run : runs_) rows += static_cast<std::int64_t>(run.rows);
  arrow::ArrayVector columns;
  for (int c = 0; c < schema->num_fields(); ++c) {
    const auto builder = unwrap(arrow::MakeBuilder(schema->field(c)->type()));
    check(builder->Reserve(rows));
    for (const Run& run : runs_) {
      check(builder->AppendArraySlice(*decoded(run.from->rows()->column_data()[c]),
                                      static_cast<std::int64_t>(run.offset),
                                      static_cast<std::int64_t>(run.rows)));
    }
    columns.push_back(unwrap(builder->Finish()));
  }
  return arrow::RecordBatch::Make(schema, rows, std::move(columns));
}

void CellRows::spill(SpillFile& spill, const std::shared_ptr<arrow::Schema>& schema) {
  SpilledRows added = spill.append(*gather_runs(schema));
  CellRows before = std::exchange(*this, {});
  for (SpilledRows& spilled : before.spilled_) add(std::move(spilled));
  add(std::move(added));
}

BatchSlices CellRows::load(const std::shared_ptr<arrow::Schema>& schema) const {
  BatchSlices batches;
  batches.reserve(spilled_.size());
  for (const SpilledRows& spilled : spilled_) batches.emplace_back(spilled.load(schema));
  if (runs_.size() * rows_worth_a_slice > rows_) {
    batches.emplace_back(gather_runs(schema));
    return batches;
  }
  for (const Run& run : runs_) {
    batches.emplace_back(run.from->rows(), run.offset, run.rows);
  }
  return batches;
}

}  // namespace hh
