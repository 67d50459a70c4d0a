#pragma once

#include "runtime/engine/write/attempt.hpp"
#include "runtime/meta/catalog/node.hpp"
#include "runtime/parquet/part_encoder.hpp"

namespace hh {

// Sends the part's bytes from `offset` on to each holder. `last` says that they end the file.
Future<> send_to_holders(Peers& peers, const std::vector<Member>& holders, AttemptId attempt,
                         PartId part, std::uint64_t offset, const std::vector<Bytes>& bytes,
                         bool last);

// A part that is being encoded here, and streamed to its holders. One call at a time.
class OutgoingPart {
 public:
  static constexpr std::uint64_t full_bytes = 128 * mib;

  OutgoingPart(const Node& node, AttemptRef attempt, Cell cell);

  // These two block.
  void add_block(const std::vector<Batch>& slices);
  void finish();

  // Sends what has been encoded. After finish(), it returns once every copy is synced.
  Future<> send();

  bool is_full() const { return sent_bytes_ >= full_bytes; }
  const std::optional<Part>& finished() const { return finished_; }

 private:
  const Node& node_;
  const AttemptRef attempt_;
  const Cell cell_;
  const PartId id_;
  const std::vector<Member> holders_;
  PartEncoder encoder_;
  std::vector<Bytes> unsent_;
  std::uint64_t sent_bytes_ = 0;
  std::optional<Part> finished_;
};

// Verifies a whole part that a client has sent, and streams it to its holders. Gives it as this
// cluster knows it. `read` is as PartSource's, and it blocks, so this is not for an actor.
Future<Part> store_imported_part(const Node& node, AttemptRef attempt, Part part,
                                 std::function<Bytes(ByteRange)> read);

}  // namespace hh
