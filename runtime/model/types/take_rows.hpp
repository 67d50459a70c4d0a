// Picking rows by their numbers.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

std::vector<std::uint32_t> every_row(std::size_t rows);  // 0, 1, 2...

// With one more column at the end.
Batch with_numbers(const arrow::RecordBatch& rows, const std::string& name,
                   std::vector<std::int64_t> numbers);
// A copy of these rows, in this order.
Batch take_rows(const Batch& rows, std::span<const std::uint32_t> numbers);

// The same, of rows that are numbered through several batches. Arrow's Take would first join those,
// and is slow with short strings. Coded columns stay so if they can share a dictionary.
class NumberedRows {
 public:
  explicit NumberedRows(const std::vector<Batch>& batches);

  Batch take(std::span<const std::uint32_t> numbers);

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<arrow::ArrayDataVector> columns_;  // Each in chunks, one a batch.
  std::vector<std::uint32_t> starts_{0};         // Each chunk's first number, and then the end.
  std::vector<std::uint32_t> chunk_of_stretch_;  // Where to begin the search for a number's chunk.
};

}  // namespace hh
