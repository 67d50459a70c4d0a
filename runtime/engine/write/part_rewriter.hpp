// Writes stored rows into new parts of the same cell, on a node that holds them.
#pragma once

#include <functional>

#include "runtime/engine/read/row_scan.hpp"
#include "runtime/engine/write/cell_rows.hpp"
#include "runtime/engine/write/outgoing_part.hpp"

namespace hh {

// Serves one request. Belongs to the rewriter actor, and must outlive its calls.
class PartRewriter {
 public:
  // The sorter's rows, and the copies of a block as it is read, encoded and sent.
  static constexpr std::size_t memory_bytes = 8 * CellRows::block_bytes;

  PartRewriter(const Node& node, Inbox<ReadBlock>& reader, AttemptRef attempt, TableVersion table,
               std::vector<const Part*> parts);

  // Gives the number of matching rows, and writes nothing if there is none.
  Future<std::uint64_t> remove_matches(Predicate where);
  Future<> merge(std::vector<ColumnId> order);

  const std::vector<Part>& written() const { return written_; }

 private:
  Future<> for_each_block(std::function<Future<>(Batch)> take);
  Future<> write_in_order(std::vector<ColumnId> order);
  Future<> write(Batch rows);
  Future<> write_block(bool ends_part);
  Future<> end_part();

  const Node& node_;
  Inbox<ReadBlock>& reader_;
  const AttemptRef attempt_;
  const ScanRequest everything_;

  const MemoryGauge unwatched_ = std::make_shared<std::atomic<std::size_t>>(0);
  CellRows waiting_;
  std::unique_ptr<OutgoingPart> open_;
  std::vector<Part> written_;
};

}  // namespace hh
