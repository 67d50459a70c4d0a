#include "runtime/engine/write/run_sorter.hpp"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>

#include "runtime/model/types/take_rows.hpp"

namespace hh {
namespace {

// The bucket follows the stored columns.
std::vector<int> run_order(const Segment& segment, std::size_t key) {
  const Layout& layout = *segment.layout;
  const auto stored = static_cast<int>(segment.stored_schema().columns.size());
  std::vector<int> order{stored};
  const auto then_by = [&](ColumnId id) {
    const auto position = static_cast<int>(layout.schema.index_of(id));
    if (std::ranges::count(order, position) == 0) order.push_back(position);
  };
  then_by(layout.keys[key].column);
  std::ranges::for_each(segment.sort_by, then_by);
  std::ranges::for_each(layout.keys, then_by, &Key::column);
  return order;
}

// Rows that fit in memory are sorted in about half the time of those that go to disk and back.
std::size_t claim_sort_memory(const Node& node, MemoryClaim& claim, std::uint64_t stored_bytes) {
  constexpr std::uint64_t likely_compression = 8;
  std::size_t bytes = std::min(likely_compression * stored_bytes, node.memory.limit() / 8);
  while (bytes > least_sort_bytes && !claim.try_resize(bytes - least_sort_bytes)) bytes /= 2;
  return std::max(bytes, least_sort_bytes);
}

}  // namespace

RunSorter::RunSorter(const Node& node, const Segment& segment, std::size_t key,
                     std::uint64_t stored_bytes)
    : more_memory_(node.memory.claim(MemoryBudget::Use::read_ahead)),
      sorter_(run_order(segment, key), claim_sort_memory(node, *more_memory_, stored_bytes),
              [&node] { return unnamed_file(node.env, node.folder); }) {}

void RunSorter::add(const Batch& rows, const std::vector<Bucket>& buckets,
                    const std::vector<std::uint32_t>& positions) {
  if (positions.empty()) return;
  std::vector<std::int32_t> theirs(positions.size());
  std::ranges::transform(positions, theirs.begin(), [&](auto row) { return raw(buckets[row]); });
  const Batch taken = std::ssize(positions) == rows->num_rows() ? rows : take_rows(rows, positions);
  const auto column =
      arrow::ArrayData::Make(arrow::int32(), taken->num_rows(),
                             {nullptr, arrow::Buffer::FromVector(std::move(theirs))}, 0);
  sorter_.add(unwrap(taken->AddColumn(taken->num_columns(), "", arrow::MakeArray(column))));
}

std::optional<RunSorter::Piece> RunSorter::next() {
  while (!rest_ || rest_->num_rows() == 0) {
    rest_ = sorter_.next();
    if (!rest_) return std::nullopt;
  }
  const int stored = rest_->num_columns() - 1;
  const auto* buckets = rest_->column_data()[stored]->GetValues<std::int32_t>(1);
  const std::int32_t bucket = buckets[0];
  const std::int64_t count =
      std::upper_bound(buckets, buckets + rest_->num_rows(), bucket) - buckets;
  const Batch rows = rest_->Slice(0, count);
  rest_ = rest_->Slice(count);
  return Piece{static_cast<Bucket>(bucket), unwrap(rows->RemoveColumn(stored))};
}

std::vector<Bucket> cells_of(const Layout& layout, const arrow::RecordBatch& rows) {
  const std::size_t keys = layout.keys.size();
  std::vector<Bucket> cells(keys * rows.num_rows());
  for (std::size_t k = 0; k < keys; ++k) {
    const std::vector<Bucket> buckets = buckets_of(layout, k, *rows.column(layout.key_position(k)));
    for (std::size_t row = 0; row < buckets.size(); ++row) cells[row * keys + k] = buckets[row];
  }
  return cells;
}

}  // namespace hh
