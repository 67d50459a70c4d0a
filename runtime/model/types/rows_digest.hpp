// Tells whether two sets of rows are the same, whatever their order and batches. It guards against
// mistakes, not forgery. Digests are stored, so the function must never change.
#pragma once

#include <cstdint>
#include <string>

#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

// Adding a column of NULLs, renaming one or giving its numbers more digits leaves it as it was.
struct RowsDigest {
  static RowsDigest of(const arrow::RecordBatch& rows, const Schema& schema);

  void add(const RowsDigest& other) {
    rows += other.rows;
    sum += other.sum;
  }
  std::string text() const;

  std::uint64_t rows = 0;
  std::uint64_t sum = 0;  // Of the rows' hashes.
};

}  // namespace hh
