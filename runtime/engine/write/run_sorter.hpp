#pragma once

#include "runtime/engine/write/row_sorter.hpp"
#include "runtime/meta/catalog/node.hpp"

namespace hh {

// Puts rows in the order of a segment's runs of one key: by bucket, by that key, by the segment's
// `sort_by`, by the other keys, and then as they came. Rows that tie until that last step are in
// one cell, and so come from one run, whichever copy they are read from. That is why a rebuilt run
// has the same order, and a read can go on in it. All calls block; one at a time.
class RunSorter {
 public:
  struct Piece {
    Bucket bucket{};
    Batch rows;
  };

  // The caller's claim covers least_sort_bytes. For rows whose files take `stored_bytes`, it claims
  // more by itself, if the node has that to spare.
  RunSorter(const Node& node, const Segment& segment, std::size_t key, std::uint64_t stored_bytes);

  // Adds the rows at these positions. `buckets` has all rows' buckets of the key.
  void add(const Batch& rows, const std::vector<Bucket>& buckets,
           const std::vector<std::uint32_t>& positions);
  std::optional<Piece> next();  // After the last add().

 private:
  const ClaimRef more_memory_;
  RowSorter sorter_;
  Batch rest_;
};

// Each row's bucket of each key, row after row.
std::vector<Bucket> cells_of(const Layout& layout, const arrow::RecordBatch& rows);

}  // namespace hh
