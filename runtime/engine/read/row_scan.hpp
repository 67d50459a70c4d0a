// The one way in which a node reads rows: for clients, and for its own deletes, compactions and
// reshards.
#pragma once

#include "runtime/engine/read/read_ahead.hpp"

namespace hh {

struct ScanRequest {
  TableVersion table;
  std::vector<const Part*> parts;  // Of `table`.
  Selection selection;
  Pace pace = Pace::ahead;
  std::function<void()> check;  // If set, it runs after each block, and throws to end the scan.
};

struct ReadTotals {
  std::uint64_t parts_read = 0;
  std::uint64_t blocks_read = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_between_nodes = 0;
};

// The matching rows of some parts, block by block and in the parts' order. One call at a time.
class RowScan {
 public:
  RowScan(const Node& node, Inbox<ReadBlock>& reader, ScanRequest request, ReadTotals& totals);

  // Null at the end. Let go of the last rows first, since this gives their memory back.
  Future<Batch> next();
  std::size_t part() const { return parts_begun_ - 1; }  // The index of the last rows' part.

 private:
  std::optional<ReadBlock> next_request();

  const ScanRequest request_;
  const std::shared_ptr<const Selection> selection_;
  ReadTotals& totals_;
  ReadAhead<ReadBlock> blocks_;
  ClaimRef memory_;  // Of the last rows.
  std::size_t next_part_ = 0;
  std::uint32_t next_block_ = 0;
  std::size_t parts_begun_ = 0;
  std::size_t last_part_read_ = 0;
};

Future<std::uint64_t> count_matches(const Node& node, Inbox<ReadBlock>& reader,
                                    ScanRequest request);

// About `wanted` rows, evenly spaced over all of the parts. Null if there is none.
Future<Batch> sample_evenly(const Node& node, Inbox<ReadBlock>& reader, ScanRequest request,
                            std::uint64_t wanted);

}  // namespace hh
