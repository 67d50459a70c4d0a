// The two ways to read a part, each from whichever copy is good: as rows, a block at a time, or as
// verified Parquet bytes. row_scan.hpp strings these requests together.
#pragma once

#include "runtime/base/cancellation.hpp"
#include "runtime/engine/read/rebuilt_runs.hpp"
#include "runtime/engine/read/slice.hpp"

namespace hh {

// The matching rows of one block.
struct ReadBlock {
  struct Reply {
    BlockRows block;
    bool pruned = false;
    std::uint32_t next_candidate = 0;  // The blocks before it are read, or cannot match.
    std::uint64_t bytes_between_nodes = 0;
  };
  TableVersion table;
  Slice slice;
  std::uint32_t block;
  std::shared_ptr<const Selection> selection;
  ClaimRef memory;  // Becomes the size of the rows. Null if the asker's own claim covers them.
  Cancellation cancellation;
  bool may_rebuild = true;
  bool joins_blocks = false;  // While the rows are few, those of the next blocks may follow them.
};

// The Parquet bytes of some columns of a part. A slice of one is encoded as a file of its own.
struct ReadRanges {
  struct Reply {
    std::vector<ByteRange> ranges;
    std::uint64_t file_bytes = 0;
    std::optional<Part> encoded;  // If the file is a new one.
    std::vector<Bytes> bytes;
    std::uint64_t bytes_between_nodes = 0;
  };
  TableVersion table;
  Slice slice;
  std::vector<ColumnId> columns;
  bool hides_dropped_columns = false;  // A part that has one is then encoded again without it.
  bool whole = false;                  // All of the file, in place of `columns`.
  ClaimRef memory;                     // Becomes the size of the reply.
  Cancellation cancellation;
};

// Belongs to the partition reader actor.
class PartReader {
 public:
  PartReader(const Node& node, RebuiltRuns::Rebuild rebuild)
      : node_(node), access_(node, 128 * mib, true), rebuilt_(node, std::move(rebuild)) {}

  Future<> run();

  Future<ReadBlock::Reply> handle(ReadBlock request);
  Future<ReadRanges::Reply> handle(ReadRanges request);
  Future<Packet> handle(Call<wire::FetchRange> call);  // For a node that lacks the part.

 private:
  class Room;
  // Gives the bytes that it fetched from other nodes.
  Future<std::uint64_t> run_within(Room& room, const TableVersion& table, const Part& part,
                                   const PartJob& job, bool may_rebuild);
  Future<std::uint64_t> run_anywhere(const TableVersion& table, const Part& part,
                                     const PartJob& job, bool may_rebuild);

  const Node& node_;
  PartAccess access_;
  RebuiltRuns rebuilt_;
};

}  // namespace hh
