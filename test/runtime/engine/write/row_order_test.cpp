#include "runtime/engine/write/row_order.hpp"

#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>
#include <doctest/doctest.h>

#include <random>

#include "runtime/engine/write/row_sorter.hpp"
#include "runtime/model/types/take_rows.hpp"

namespace hh {
namespace {

// Of a random width and type, so that words are filled in every way, and some not at all.
std::shared_ptr<arrow::Array> random_key(std::mt19937_64& random, int rows) {
  const auto bits = std::array{0, 1, 3, 12, 31, 40, 63, 64}.at(random() % 8);
  const bool has_nulls = random() % 2 == 0;
  arrow::Int64Builder values;
  for (int row = 0; row < rows; ++row) {
    const std::int64_t any = row < 2 ? INT64_MIN + row * ~0ULL : random();
    check(has_nulls && random() % 5 == 0 ? values.AppendNull()
                                         : values.Append(bits == 0 ? -7 : any >> (64 - bits)));
  }
  const std::array types{arrow::int64(), arrow::utf8(),
                         bits < 32 ? arrow::int32() : arrow::int64()};
  return unwrap(arrow::compute::Cast(*unwrap(values.Finish()), types.at(random() % types.size())));
}

}  // namespace

TEST_CASE("rows in several batches get the order that Arrow's stable sort gives them") {
  RowSorter::prepare_process();
  const std::array<int, 4> columns{2, 0, 3, 1};
  std::vector<arrow::compute::SortKey> keys;
  keys.reserve(columns.size());
  for (const int column : columns) keys.emplace_back(column);
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    const int count = seed % 10 == 0 ? 9000 : 300;
    Batch rows = arrow::RecordBatch::Make(arrow::schema({}), count, arrow::ArrayVector{});
    for (int i = 0; i < std::ssize(columns); ++i)
      rows = unwrap(rows->AddColumn(i, "key", random_key(random, count)));

    const auto sorted =
        unwrap(arrow::compute::SortIndices(rows, arrow::compute::SortOptions(keys)));
    const std::span expected(static_cast<const arrow::UInt64Array&>(*sorted).raw_values(), count);
    const auto order =
        sorted_order({rows->Slice(0, 1), rows->Slice(1, 98), rows->Slice(99)}, columns);
    CHECK(std::ranges::equal(order, expected));
    auto rough = rough_order(rows, columns);
    std::ranges::sort(rough);
    CHECK(rough == every_row(count));
  }
}

}  // namespace hh
