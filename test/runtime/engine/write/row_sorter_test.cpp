#include "runtime/engine/write/row_sorter.hpp"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>
#include <doctest/doctest.h>
#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "test/support/scratch_folder.hpp"

namespace hh {
namespace {

// The rank stands for the key: NaN and then NULL come after the numbers.
using RankedRow = std::pair<std::int64_t, std::int64_t>;
constexpr std::int64_t nan_rank = 1'000'000;
constexpr std::int64_t null_rank = nan_rank + 1;

Batch batch_of(std::span<const RankedRow> rows) {
  arrow::DoubleBuilder keys;
  arrow::Int64Builder ids;
  for (const auto& [rank, id] : rows) {
    check(rank == null_rank ? keys.AppendNull()
                            : keys.Append(rank == nan_rank ? NAN : static_cast<double>(rank)));
    check(ids.Append(id));
  }
  const Schema schema{{{ColumnId{1}, "id", {Kind::int64}}, {ColumnId{2}, "key", {Kind::float64}}}};
  return arrow::RecordBatch::Make(to_arrow(schema), std::ssize(rows),
                                  {unwrap(ids.Finish()), unwrap(keys.Finish())});
}

std::vector<RankedRow> drain(RowSorter& sorter) {
  std::vector<RankedRow> rows;
  while (const Batch batch = sorter.next()) {
    const auto& ids = static_cast<const arrow::Int64Array&>(*batch->column(0));
    const auto& keys = static_cast<const arrow::DoubleArray&>(*batch->column(1));
    for (std::int64_t i = 0; i < batch->num_rows(); ++i) {
      const double key = std::isnan(keys.Value(i)) ? nan_rank : keys.Value(i);
      rows.emplace_back(keys.IsNull(i) ? null_rank : static_cast<std::int64_t>(key), ids.Value(i));
    }
  }
  return rows;
}

}  // namespace

TEST_CASE("rows come out in order, and ties as they came, whether or not they fit in memory") {
  RowSorter::prepare_process();
  const ScratchFolder folder;
  const auto disk = posix_disk();
  int files = 0;
  for (unsigned seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    const int files_before = files;
    std::mt19937 random(seed);
    const unsigned distinct = std::array{1U, 5U, 100'000U}.at(seed % 3);
    std::vector<RankedRow> rows(6000);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      rows[i] = {random() % 10 == 0 ? nan_rank + random() % 2 : random() % distinct, i};
    }
    if (seed % 4 == 1) std::ranges::sort(rows);
    if (seed % 4 == 2) std::ranges::sort(rows, std::greater{});

    RowSorter sorter({1}, seed < 4 ? mib : 16 * kib,
                     [&] { return disk->create(folder.path() + "/" + std::to_string(files++)); });
    for (std::span<const RankedRow> rest(rows); !rest.empty();) {
      const std::size_t count = std::min<std::size_t>(rest.size(), 1 + random() % 900);
      sorter.add(batch_of(rest.first(count)));
      rest = rest.subspan(count);
    }
    std::ranges::stable_sort(rows, {}, &RankedRow::first);
    CHECK(drain(sorter) == rows);
    CHECK((files > files_before) == (seed >= 4));
  }
}

TEST_CASE("keys that are long and begin alike are sorted in bounded memory") {
  RowSorter::prepare_process();
  const ScratchFolder folder;
  const auto disk = posix_disk();
  int files = 0;
  RowSorter sorter({0}, mib,
                   [&] { return disk->create(fmt::format("{}/{}", folder.path(), files++)); });
  const auto key_of = [](int rank) {
    return std::string(300 * kib, 'x') + std::to_string(1000 + rank);
  };
  const auto heap_bytes = [] {
    const auto heap = mallinfo2();
    return heap.uordblks + heap.hblkhd + arrow::default_memory_pool()->bytes_allocated();
  };
  const std::size_t limit = heap_bytes() + 8 * mib;
  const Schema schema{{{ColumnId{1}, "key", {Kind::string}}}};
  constexpr int count = 200;
  for (int row = 0; row < count; ++row) {
    arrow::StringBuilder keys;
    check(keys.Append(key_of(row * 37 % count)));
    sorter.add(arrow::RecordBatch::Make(to_arrow(schema), 1, {unwrap(keys.Finish())}));
    REQUIRE(heap_bytes() < limit);
  }
  int rank = 0;
  while (const Batch rows = sorter.next()) {
    REQUIRE(heap_bytes() < limit);
    const auto& keys = static_cast<const arrow::StringArray&>(*rows->column(0));
    for (const auto key : keys) REQUIRE(bool(key == key_of(rank++)));
  }
  CHECK(rank == count);
}

}  // namespace hh
