// Writes stored rows into new parts, on a node that holds them. run_writer.hpp writes segments.
#pragma once

#include <functional>

#include "runtime/engine/read/part_reader.hpp"
#include "runtime/engine/read/row_scan.hpp"
#include "runtime/engine/write/outgoing_part.hpp"

namespace hh {

// What one request to the rewriter actor works with.
struct Rewriting {
  // The sorter's rows, and the copies of a block as it is read, encoded and sent.
  static constexpr std::size_t memory_bytes = 8 * CellRows::block_bytes;

  using Take = std::function<Future<>(Batch)>;

  Future<> for_each_block(std::vector<Slice> parts, Schema columns, Take take,
                          std::vector<ColumnId> may_be_coded = {}) const;
  // The unmarked rows of some of a row set's parts. `columns` may have their origins and their
  // sources.
  Future<> for_each_block_of(const RowSet& set, std::vector<Slice> parts, Schema columns, Take take,
                             std::vector<ColumnId> may_be_coded = {}) const;

  const Node& node;
  Inbox<ReadBlock>& reader;
  TableVersion table;
  AttemptRef attempt;
};

struct Rewritten {
  std::vector<Part> parts;
  std::uint64_t deleted_rows = 0;
  std::vector<Mark> marks;
};

// The arguments must outlive these calls.

// Of a segment's part. The first writes nothing if no row matches.
Future<Rewritten> remove_sources(const Rewriting& work, const Part& part,
                                 const std::vector<PartId>& sources);
Future<Rewritten> remove_marked(const Rewriting& work, const Part& part, NodeId holder);
// The rows of `parts`, which are among the inputs', that were marked after a version.
Future<Rewritten> write_past_rows(const Rewriting& work, const std::vector<RowSet>& inputs,
                                  const std::set<PartId>& parts, Version after);
Future<Rewritten> keep_rows_as_of(const Rewriting& work, const Part& part, Version version);
Future<Rewritten> merge_fresh_parts(const Rewriting& work, const std::vector<RowSet>& inputs,
                                    const std::vector<ColumnId>& order);
Future<Rewritten> copy_run_part(const Rewriting& work, Inbox<ReadRanges>& reader, const Part& part,
                                NodeId holder);

}  // namespace hh
