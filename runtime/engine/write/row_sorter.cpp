#include "runtime/engine/write/row_sorter.hpp"

#include <arrow/compute/initialize.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>

#include "runtime/engine/write/cell_rows.hpp"
#include "runtime/engine/write/row_order.hpp"
#include "runtime/model/types/coded_columns.hpp"
#include "runtime/model/types/take_rows.hpp"

namespace hh {
namespace {

// A piece has at most this share of the memory, unless it is one row.
constexpr std::size_t pieces_in_memory = 128;
// Narrow rows count as this wide, so that ordering them takes a fraction of the memory.
constexpr std::size_t least_row_bytes = 128;

// As it does for rows that came in the order of a key, and only have to be parted by bucket.
bool mostly_moves_forward(std::span<const std::uint32_t> order) {
  constexpr int most_passes = 4;
  int passes = 1;
  for (std::size_t i = 1; i < order.size() && passes <= most_passes; ++i)
    passes += order[i] < order[i - 1] ? 1 : 0;
  return passes <= most_passes;
}

}  // namespace

void RowSorter::prepare_process() {
  static const arrow::Status status = arrow::compute::Initialize();
  check(status);
}

bool RowSorter::is_full(std::size_t bytes, std::size_t rows) const {
  return std::max(bytes, rows * least_row_bytes) >= memory_bytes_;
}

RowSorter::Sorted::Sorted(const std::vector<Batch>& batches, std::vector<std::uint32_t> order)
    : rows(batches), order(std::move(order)) {
  std::size_t bytes = 0;
  for (const Batch& each : batches) bytes += decoded_size(*each);
  const std::size_t row_bytes = 1 + bytes / std::max<std::size_t>(this->order.size(), 1);
  rows_at_once =
      std::clamp<std::size_t>(CellRows::block_bytes / row_bytes, 1, CellRows::block_rows);
}

Batch RowSorter::Sorted::next() {
  const std::size_t count = std::min(rows_at_once, order.size() - handed_out);
  if (count == 0) return nullptr;
  return rows.take(std::span(order).subspan(std::exchange(handed_out, handed_out + count), count));
}

void RowSorter::add(Batch rows) {
  if (rows->num_rows() == 0) return;
  if (!schema_) schema_ = decoded(rows->Slice(0, 0))->schema();
  // A batch fits in the processor's cache. Once each is in order, all the rows are copied from a
  // few places that only move forward, which is several times faster than from anywhere. The
  // leading keys are enough for that.
  const auto leading = std::span(key_columns_).first(std::min<std::size_t>(key_columns_.size(), 2));
  if (const auto order = rough_order(rows, leading); !mostly_moves_forward(order))
    rows = take_rows(rows, order);
  // Coded columns may yet be decoded. The constant is for the objects of a small batch.
  held_bytes_ += std::max<std::size_t>(arrow::util::TotalBufferSize(*rows), decoded_size(*rows)) +
                 static_cast<std::size_t>(rows->num_columns()) * 512;
  held_rows_ += rows->num_rows();
  held_.push_back(std::move(rows));
  if (is_full(held_bytes_, held_rows_)) append(waiting_.emplace_back(), sort_held());
}

RowSorter::Sorted RowSorter::sort_held() {
  held_bytes_ = held_rows_ = 0;
  const std::vector<Batch> batches = std::exchange(held_, {});
  return {batches, sorted_order(batches, key_columns_)};
}

void RowSorter::append(Run& run, Sorted sorted) {
  while (const Batch rows = sorted.next()) append(run, decoded(rows));
}

// It cuts by halving, since rows may differ in size by any factor.
void RowSorter::append(Run& run, const Batch& rows) {
  const auto count = static_cast<std::size_t>(rows->num_rows());
  if (count > 1 && is_full(decoded_size(*rows) * pieces_in_memory, count * pieces_in_memory)) {
    append(run, rows->Slice(0, rows->num_rows() / 2));
    append(run, rows->Slice(rows->num_rows() / 2));
    return;
  }
  if (!spill_.file) spill_.file = make_file_();
  run.pieces.push_back(spill_.append(*rows));
  run.largest_piece =
      std::max({run.largest_piece, run.pieces.back().range.size, count * least_row_bytes});
}

// Each has its head in memory, and at most one piece held back.
std::size_t RowSorter::runs_that_fit() const {
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < waiting_.size(); ++count) {
    bytes += waiting_[count].largest_piece;
    if (bytes > memory_bytes_ / 4 && count >= 2) break;
  }
  return count;
}

void RowSorter::begin_merge(std::size_t runs) {
  merging_.clear();
  for (; runs > 0; --runs, waiting_.pop_front())
    advance(merging_.emplace_back(std::move(waiting_.front())));
}

void RowSorter::merge_into_fewer_runs() {
  spill_ =
      {};  // Each pass writes to a file of its own, so that the last one's space is given back.
  std::deque<Run> merged;
  while (!waiting_.empty()) {
    begin_merge(runs_that_fit());
    Run& run = merged.emplace_back();
    while (auto some = merge_some()) append(run, std::move(*some));
  }
  waiting_ = std::move(merged);
}

void RowSorter::advance(Run& run) const {
  run.head = nullptr;
  if (run.pieces.empty()) return;
  run.head = run.pieces.front().load(schema_);
  run.pieces.pop_front();
}

// The one whose head comes first. Null if none has a head left.
RowSorter::Run* RowSorter::earliest_run() {
  std::vector<Run*> runs;
  std::vector<Batch> first_rows;
  for (Run& run : merging_) {
    if (!run.head) continue;
    runs.push_back(&run);
    first_rows.push_back(run.head->Slice(0, 1));
  }
  return runs.empty() ? nullptr : runs[sorted_order(first_rows, key_columns_).front()];
}

// Pieces are taken in the order of their first rows, so whatever sorts before the next one's is
// final. Nothing when the runs are used up.
std::optional<RowSorter::Sorted> RowSorter::merge_some() {
  Run* next = earliest_run();
  for (std::size_t bytes = 0, rows = 0; next != nullptr && !is_full(4 * bytes, 4 * rows);
       next = earliest_run()) {
    bytes += decoded_size(*next->head);
    rows += next->head->num_rows();
    next->taken.push_back(next->head);
    advance(*next);
  }

  std::vector<Batch> batches;
  std::uint32_t rows = 0;
  std::uint32_t limit = UINT32_MAX;
  for (const Run& run : merging_) {
    for (const Batch& piece : run.taken) rows += batches.emplace_back(piece)->num_rows();
    if (&run != next) continue;
    batches.push_back(run.head->Slice(0, 1));
    limit = rows++;
  }
  if (batches.empty()) return std::nullopt;
  std::vector<std::uint32_t> order = sorted_order(batches, key_columns_);
  order.erase(std::ranges::find(order, limit), order.end());

  // What is not final is the end of each run's pieces.
  std::vector<bool> is_final(rows);
  for (const std::uint32_t row : order) is_final[row] = true;
  auto first = is_final.begin();
  for (Run& run : merging_) {
    for (const Batch& piece : std::exchange(run.taken, {})) {
      const auto end = first + piece->num_rows();
      const auto done = std::partition_point(first, end, std::identity{}) - first;
      if (done < piece->num_rows()) run.taken.push_back(piece->Slice(done));
      first = end;
    }
    if (&run == next) ++first;
  }
  return Sorted(batches, std::move(order));
}

Batch RowSorter::next() {
  if (!waiting_.empty()) {
    if (!held_.empty()) append(waiting_.emplace_back(), sort_held());
    while (runs_that_fit() < waiting_.size()) merge_into_fewer_runs();
    begin_merge(waiting_.size());
  }
  while (true) {
    if (Batch rows = ready_ ? ready_->next() : nullptr) return rows;
    ready_.reset();
    ready_ = held_.empty() ? merge_some() : sort_held();
    if (!ready_) return nullptr;
  }
}

}  // namespace hh
