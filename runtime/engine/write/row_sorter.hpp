#pragma once

#include <deque>
#include <functional>

#include "runtime/engine/read/row_codec.hpp"
#include "runtime/model/types/arrow_bridge.hpp"
#include "runtime/model/types/take_rows.hpp"

namespace hh {

constexpr std::size_t least_sort_bytes = 32 * mib;  // Every rewrite's claim of memory covers it.

// Orders any number of rows in bounded memory, as sorted_order() does, so ties keep their order.
// Rows beyond the budget go to a file as sorted runs, which are then merged: in several passes if
// memory cannot hold a piece of each. All calls block; one at a time.
class RowSorter {
 public:
  using MakeFile = std::function<std::shared_ptr<File>()>;

  // Arrow's sorting must be set up before other threads use any of its functions.
  static void prepare_process();

  RowSorter(std::vector<int> key_columns, std::size_t memory_bytes, MakeFile make_file)
      : key_columns_(std::move(key_columns)),
        memory_bytes_(memory_bytes),
        make_file_(std::move(make_file)) {}

  void add(Batch rows);  // Other columns than the keys may be coded, and may come out so.
  Batch next();          // After the last add(). Null at the end.

 private:
  // Sorted rows on disk, in small pieces. While it is being merged, the rest is used too.
  struct Run {
    std::deque<SpilledRows> pieces;
    std::size_t largest_piece = 0;
    std::vector<Batch> taken;  // Its rows that are being merged now.
    Batch head;                // The piece that follows those.
  };

  // Rows in memory whose order is known. They are copied into it only as they are handed out.
  struct Sorted {
    NumberedRows rows;
    std::vector<std::uint32_t> order;
    std::size_t rows_at_once = 0;
    std::size_t handed_out = 0;

    Sorted(const std::vector<Batch>& batches, std::vector<std::uint32_t> order);
    Batch next();  // Null at the end.
  };

  bool is_full(std::size_t bytes, std::size_t rows) const;
  Sorted sort_held();
  void append(Run& run, Sorted sorted);
  void append(Run& run, const Batch& rows);
  std::size_t runs_that_fit() const;
  void begin_merge(std::size_t runs);
  void merge_into_fewer_runs();
  void advance(Run& run) const;
  Run* earliest_run();
  std::optional<Sorted> merge_some();

  const std::vector<int> key_columns_;
  const std::size_t memory_bytes_;
  const MakeFile make_file_;

  std::shared_ptr<arrow::Schema> schema_;
  std::vector<Batch> held_;
  std::size_t held_bytes_ = 0;
  std::size_t held_rows_ = 0;
  SpillFile spill_;
  std::deque<Run> waiting_;  // Like `merging_`, in the order in which their rows came.
  std::vector<Run> merging_;
  std::optional<Sorted> ready_;
};

}  // namespace hh
