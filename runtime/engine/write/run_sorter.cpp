#include "runtime/engine/write/run_sorter.hpp"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <numeric>

#include "runtime/model/types/take_rows.hpp"

namespace hh {
namespace {

// The bucket and the number of arrival follow the stored columns.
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
  order.push_back(stored + 1);
  return order;
}

template <class Number>
Batch with_column(const Batch& rows, const std::shared_ptr<arrow::DataType>& type,
                  std::vector<Number> values) {
  const auto data = arrow::ArrayData::Make(
      type, rows->num_rows(), {nullptr, arrow::Buffer::FromVector(std::move(values))}, 0);
  return unwrap(rows->AddColumn(rows->num_columns(), "", arrow::MakeArray(data)));
}

}  // namespace

RunSorter::RunSorter(const Node& node, const Segment& segment, std::size_t key,
                     std::size_t memory_bytes)
    : sorter_(run_order(segment, key), memory_bytes,
              [&node] { return unnamed_file(node.env, node.folder); }) {}

void RunSorter::add(const Batch& rows, const std::vector<Bucket>& buckets,
                    const std::vector<std::uint32_t>& positions) {
  if (positions.empty()) return;
  std::vector<std::int32_t> theirs;
  theirs.reserve(positions.size());
  for (const std::uint32_t row : positions) theirs.push_back(raw(buckets[row]));
  std::vector<std::int64_t> arrivals(positions.size());
  std::iota(arrivals.begin(), arrivals.end(), arrived_);
  arrived_ += std::ssize(positions);
  const Batch taken = std::ssize(positions) == rows->num_rows() ? rows : take_rows(rows, positions);
  sorter_.add(with_column(with_column(taken, arrow::int32(), std::move(theirs)), arrow::int64(),
                          std::move(arrivals)));
}

std::optional<RunSorter::Piece> RunSorter::next() {
  while (!rest_ || rest_->num_rows() == 0) {
    rest_ = sorter_.next();
    if (!rest_) return std::nullopt;
  }
  const int stored = rest_->num_columns() - 2;
  const auto* buckets = rest_->column_data()[stored]->GetValues<std::int32_t>(1);
  const std::int32_t bucket = buckets[0];
  const std::int64_t count =
      std::upper_bound(buckets, buckets + rest_->num_rows(), bucket) - buckets;
  const Batch rows = rest_->Slice(0, count);
  rest_ = rest_->Slice(count);
  return Piece{static_cast<Bucket>(bucket),
               unwrap(unwrap(rows->RemoveColumn(stored + 1))->RemoveColumn(stored))};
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
