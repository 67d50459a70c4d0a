#include "runtime/model/types/take_rows.hpp"

#include <arrow/array/array_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>

#include <numeric>

namespace hh {

std::vector<std::uint32_t> every_row(std::size_t rows) {
  std::vector<std::uint32_t> numbers(rows);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Batch take_rows(const Batch& rows, std::span<const std::uint32_t> numbers) {
  const auto indices = std::make_shared<arrow::UInt32Array>(
      std::ssize(numbers), arrow::Buffer::Wrap(numbers.data(), numbers.size()));
  return unwrap(arrow::compute::Take(rows, indices, arrow::compute::TakeOptions::NoBoundsCheck()))
      .record_batch();
}

}  // namespace hh
