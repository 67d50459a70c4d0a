#pragma once

#include <map>

#include "runtime/base/semaphore.hpp"
#include "runtime/engine/write/attempt.hpp"
#include "runtime/engine/write/cell_rows.hpp"
#include "runtime/engine/write/outgoing_part.hpp"
#include "runtime/meta/catalog/node.hpp"
#include "runtime/model/types/rows_digest.hpp"

namespace hh {

// What all attempts on a node share.
struct WriteBudget {
  WriteBudget(std::size_t memory, std::size_t cores) : memory_bytes(memory), encoding(cores + 2) {}

  const std::size_t memory_bytes;
  const MemoryGauge used = std::make_shared<std::atomic<std::size_t>>(0);
  Semaphore encoding;       // Two more than the cores, as some blocks are being sent.
  Semaphore finishing{32};  // Parts whose holders are syncing them.
};

// Turns one attempt's rows into parts on this node: buffers them by cell, encodes each block once,
// and streams the bytes to the part's holders. Belongs to the part writer actor.
class AttemptWriter : public std::enable_shared_from_this<AttemptWriter> {
 public:
  AttemptWriter(const Node& node, AttemptRef attempt, WriteBudget& budget)
      : node_(node), attempt_(std::move(attempt)), budget_(budget) {}

  // Returns when there is room for more, which is the segregator's credit.
  Future<> add(Call<wire::Rows> call);
  Future<std::vector<Part>> flush();
  const RowsDigest& digest() const { return digest_; }  // Once flushed, if the attempt wants it.
  void discard();

 private:
  struct CellState {
    CellRows rows;
    std::optional<Box> joined;  // Once it has taken its neighbours' rows too.
    // More than one if blocks come faster than one core encodes them.
    std::vector<std::unique_ptr<OutgoingPart>> idle_parts;
  };

  Future<> write_blocks_of(CellIndex cell, double least_blocks);  // Until it has less than that.
  Future<> relieve_memory();
  void join_small_cells();
  void start_write(CellIndex cell, bool finish, Semaphore::Permit permit);
  Future<> watch(Future<> write);
  Future<> write(CellIndex cell, bool finish, Semaphore::Permit encoding);
  std::unique_ptr<OutgoingPart> take_part(CellIndex cell);
  Future<> writes_done();
  void check_sound() const;

  const Node& node_;
  const AttemptRef attempt_;
  WriteBudget& budget_;

  std::map<CellIndex, CellState> cells_;
  std::vector<Part> parts_;
  RowsDigest digest_;
  std::weak_ptr<Promise<>> writes_;  // Set when those that are running have all ended.
  std::optional<Error> failure_;     // Any failure ends the whole attempt.
  bool flushed_ = false;

  Semaphore relieving_{1};
  std::size_t bytes_since_relief_ = 0;
  SpillFile spill_;
};

}  // namespace hh
