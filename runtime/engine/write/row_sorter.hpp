#pragma once

#include <deque>
#include <functional>

#include "runtime/engine/read/row_codec.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

// Orders any number of rows in bounded memory: ascending, with NaN after numbers and NULL last.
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

  void add(Batch rows);
  Batch next();  // After the last add(). Null at the end.

 private:
  // Sorted rows on disk, in small pieces. While it is being merged, its next piece is in `head`.
  struct Run {
    std::deque<SpilledRows> pieces;
    std::size_t largest_piece = 0;
    Batch head;
  };

  Batch keys_of(const Batch& rows) const;
  Batch take_sorted();
  void append(Run& run, const Batch& sorted);
  void begin_merge();
  void advance(Run& run) const;
  Run& earliest_run();
  Batch merge_some();

  const std::vector<int> key_columns_;
  const std::size_t memory_bytes_;
  const MakeFile make_file_;

  std::shared_ptr<arrow::Schema> schema_;
  std::vector<Batch> held_;
  std::size_t held_bytes_ = 0;
  SpillFile spill_;
  std::deque<Run> waiting_;
  std::vector<Run> merging_;
};

}  // namespace hh
