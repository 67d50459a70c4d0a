#pragma once

#include <arrow/array/data.h>
#include <arrow/record_batch.h>

#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

// Neighbouring rows of a batch. Arrow's own slices allocate for each column, which adds up for a
// block that is made of hundreds of them.
struct BatchSlice {
  BatchSlice(Batch all)  // NOLINT(google-explicit-constructor): a batch is a slice of itself.
      : of(std::move(all)), rows(of->num_rows()) {}
  BatchSlice(Batch all, std::int64_t first, std::int64_t rows)
      : of(std::move(all)), first(first), rows(rows) {}

  Batch batch() const { return rows == of->num_rows() ? of : of->Slice(first, rows); }
  std::shared_ptr<arrow::ArrayData> column(int index) const {
    return of->column_data()[index]->Slice(first, rows);
  }

  Batch of;
  std::int64_t first = 0;
  std::int64_t rows = 0;
};

using BatchSlices = std::vector<BatchSlice>;

}  // namespace hh
