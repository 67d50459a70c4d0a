#include "runtime/engine/write/row_sorter.hpp"

#include <arrow/array/array_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/initialize.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "runtime/model/types/take_rows.hpp"

namespace hh {
namespace {

// A piece has at most this share of the memory, unless it is one row.
constexpr std::size_t pieces_in_memory = 128;

// Stable, by a least-significant-digit radix sort.
template <class Number>
void sort_by_integers(const arrow::ArrayData& column, std::vector<std::uint32_t>& positions) {
  constexpr int digit_bits = 11;
  const auto* values = column.GetValues<Number>(1);
  std::vector<std::uint64_t> keys(positions.size());
  const auto least = static_cast<std::uint64_t>(*std::min_element(values, values + column.length));
  for (std::size_t i = 0; i < keys.size(); ++i)
    keys[i] = static_cast<std::uint64_t>(std::int64_t{values[positions[i]]}) - least;
  if (std::ranges::is_sorted(keys)) return;

  std::vector<std::uint64_t> moved_keys(keys.size());
  std::vector<std::uint32_t> moved_positions(keys.size());
  const auto width = static_cast<int>(std::bit_width(std::ranges::max(keys)));
  for (int shift = 0; shift < width; shift += digit_bits) {
    std::array<std::uint32_t, 1U << digit_bits> next{};
    for (const std::uint64_t key : keys) ++next[key >> shift & (next.size() - 1)];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const std::uint32_t to = next[keys[i] >> shift & (next.size() - 1)]++;
      moved_keys[to] = keys[i];
      moved_positions[to] = positions[i];
    }
    keys.swap(moved_keys);
    positions.swap(moved_positions);
  }
}

// Stable.
void sort_by_any(const Batch& column, std::vector<std::uint32_t>& positions) {
  const auto sorted = unwrap(arrow::compute::SortIndices(*take_rows(column, positions)->column(0)));
  const std::uint64_t* order = static_cast<const arrow::UInt64Array&>(*sorted).raw_values();
  const std::vector<std::uint32_t> before = positions;
  for (std::size_t i = 0; i < positions.size(); ++i) positions[i] = before[order[i]];
}

// Stable: it sorts by each column in turn, from the last to the first.
std::vector<std::uint32_t> sorted_positions(const Batch& keys) {
  using enum arrow::Type::type;
  std::vector<std::uint32_t> positions = every_row(keys->num_rows());
  for (int i = keys->num_columns() - 1; i >= 0; --i) {
    const arrow::ArrayData& column = *keys->column_data()[i];
    const arrow::Type::type type = column.GetNullCount() == 0 ? column.type->id() : NA;
    if (type == INT32 || type == DATE32) {
      sort_by_integers<std::int32_t>(column, positions);
    } else if (type == INT64 || type == TIMESTAMP || type == TIME64) {
      sort_by_integers<std::int64_t>(column, positions);
    } else {
      sort_by_any(unwrap(keys->SelectColumns({i})), positions);
    }
  }
  return positions;
}

Batch joined(const std::vector<Batch>& batches) {
  return batches.size() == 1 ? batches[0] : unwrap(arrow::ConcatenateRecordBatches(batches));
}

std::size_t size_of(const Batch& rows) {
  return static_cast<std::size_t>(unwrap(arrow::util::ReferencedBufferSize(*rows)));
}

}  // namespace

void RowSorter::prepare_process() {
  static const arrow::Status status = arrow::compute::Initialize();
  check(status);
}

Batch RowSorter::keys_of(const Batch& rows) const {
  return unwrap(rows->SelectColumns(key_columns_));
}

void RowSorter::add(Batch rows) {
  if (rows->num_rows() == 0) return;
  schema_ = rows->schema();
  // The constant is for the objects of a small batch.
  held_bytes_ += static_cast<std::size_t>(arrow::util::TotalBufferSize(*rows)) +
                 static_cast<std::size_t>(rows->num_columns()) * 512;
  held_.push_back(std::move(rows));
  if (held_bytes_ >= memory_bytes_) append(waiting_.emplace_back(), take_sorted());
}

Batch RowSorter::take_sorted() {
  const Batch rows = joined(std::exchange(held_, {}));
  held_bytes_ = 0;
  return take_rows(rows, sorted_positions(keys_of(rows)));
}

// It cuts by halving, since rows may differ in size by any factor.
void RowSorter::append(Run& run, const Batch& sorted) {
  const std::int64_t rows = sorted->num_rows();
  if (rows > 1 && size_of(sorted) > memory_bytes_ / pieces_in_memory) {
    append(run, sorted->Slice(0, rows / 2));
    append(run, sorted->Slice(rows / 2));
  } else if (rows > 0) {
    if (!spill_.file) spill_.file = make_file_();
    run.pieces.push_back(spill_.append(*sorted));
    run.largest_piece = std::max<std::size_t>(run.largest_piece, run.pieces.back().range.size);
  }
}

// Takes as many runs as fit: each has its head in memory, and at most one piece held back.
void RowSorter::begin_merge() {
  for (std::size_t bytes = 0; !waiting_.empty(); waiting_.pop_front()) {
    bytes += waiting_.front().largest_piece;
    if (bytes > memory_bytes_ / 2 && merging_.size() >= 2) return;
    // Each pass writes to a file of its own, so that the last one's space is given back.
    if (waiting_.front().pieces.front().file == spill_.file) spill_ = {};
    advance(merging_.emplace_back(std::move(waiting_.front())));
  }
}

void RowSorter::advance(Run& run) const {
  run.head = nullptr;
  if (run.pieces.empty()) return;
  run.head = run.pieces.front().load(schema_);
  run.pieces.pop_front();
}

RowSorter::Run& RowSorter::earliest_run() {
  std::vector<Batch> first_keys;
  first_keys.reserve(merging_.size());
  for (const Run& run : merging_) first_keys.push_back(keys_of(run.head)->Slice(0, 1));
  return merging_[sorted_positions(joined(first_keys)).front()];
}

// Pieces are taken in the order of their first rows, so whatever sorts before the next one's is
// final. Null when the runs are used up.
Batch RowSorter::merge_some() {
  for (std::size_t bytes = 0; bytes <= memory_bytes_ / 2 && !merging_.empty();) {
    Run& run = earliest_run();
    bytes += size_of(held_.emplace_back(run.head));
    advance(run);
    std::erase_if(merging_, [](const Run& each) { return !each.head; });
  }
  if (merging_.empty()) return held_.empty() ? nullptr : take_sorted();

  const Batch rows = joined(std::exchange(held_, {}));
  const Batch next_key = keys_of(earliest_run().head)->Slice(0, 1);
  const auto positions = sorted_positions(joined({keys_of(rows), next_key}));
  const auto limit = std::ranges::find(positions, static_cast<std::uint32_t>(rows->num_rows()));
  if (limit + 1 != positions.end()) held_.push_back(take_rows(rows, {limit + 1, positions.end()}));
  return take_rows(rows, {positions.begin(), limit});
}

Batch RowSorter::next() {
  if (!waiting_.empty() && !held_.empty()) append(waiting_.emplace_back(), take_sorted());
  while (!waiting_.empty()) {
    begin_merge();
    if (waiting_.empty()) break;  // The last pass goes to the caller.
    Run merged;
    while (const Batch rows = merge_some()) append(merged, rows);
    waiting_.push_back(std::move(merged));
  }
  return merge_some();
}

}  // namespace hh
