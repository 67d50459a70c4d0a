// A slice is the rows of a part that a read wants, before its own filter. It is usually all of
// them. But some may be marked, a fresh part can span several buckets, and a compacted one can
// have rows of later versions.
#pragma once

#include "runtime/meta/catalog/node.hpp"
#include "runtime/parquet/block_reader.hpp"

namespace hh {

struct Slice {
  struct OneBucket {
    std::size_t key = 0;
    Bucket bucket{};
  };

  const Part* part = nullptr;
  std::optional<OneBucket> only;
  Version as_of{};  // Unless 0, only the rows that this version had.
  RowBitmap without;
  Version marked_at{};  // Of the last of those marks.
  std::optional<RowBitmap> among;

  static Slice unmarked(const RowSet& set, const Part& part);
  static Slice of(const RowSet& set, const Part& part,
                  const Snapshot& table);  // That version's rows.

  bool is_whole() const { return !only && as_of == Version{} && without.empty() && !among; }

  // Its name in plans. A whole part's is its id.
  std::string name() const;
  static Slice named(std::string_view name, const TableVersion& table);  // Throws `not_found`.
};

// A plan can name parts from a later compaction than this node has heard of. If one of `names` is
// unknown, this gives the same version with the latest history.
Future<TableVersion> knowing_parts(const Node& node, TableVersion table,
                                   std::vector<std::string> names);

std::vector<Slice> slices_of(const Snapshot& table);  // They have each of its rows once.
std::vector<Slice> whole_parts(std::span<const Part> parts);

// `selection` and, after its columns, those that say whether a row is in the slice.
Selection with_deciding_columns(Selection selection, const Slice& slice, const Layout& layout);
// The slice's rows among those read with that selection, without those columns. Null if none.
Batch rows_in_slice(Batch rows, const Slice& slice, const Layout& layout);

}  // namespace hh
