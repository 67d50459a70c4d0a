#pragma once

#include "runtime/engine/write/attempt.hpp"
#include "runtime/engine/write/cell_rows.hpp"
#include "runtime/meta/catalog/node.hpp"
#include "runtime/parquet/part_encoder.hpp"

namespace hh {

// The nodes that get a part's copies.
class Holders {
 public:
  Holders(const Attempt& attempt, const Part& part);

  // Sends the part's bytes from `offset` on to each. `last` says that they end the file.
  Future<> send(Peers& peers, std::uint64_t offset, const std::vector<Bytes>& bytes,
                bool last) const;

 private:
  AttemptId attempt_;
  PartId part_;
  std::vector<Member> members_;
  std::vector<NodeId> spares_;
};

// A part that is being encoded here, and streamed to its holders. One call at a time.
class OutgoingPart {
 public:
  static constexpr std::uint64_t full_bytes = 128 * mib;

  // `blank` says what kind of part it is, and where it belongs.
  OutgoingPart(const Node& node, AttemptRef attempt, Part blank,
               std::shared_ptr<const Layout> layout, PartFormat format = {});

  // These two block.
  void add_block(const BatchSlices& slices);
  void finish();

  // Sends what has been encoded. After finish(), it returns once every copy is synced.
  Future<> send();

  bool is_full() const { return sent_bytes_ >= full_bytes; }
  const std::optional<Part>& finished() const { return finished_; }

 private:
  const Node& node_;
  const AttemptRef attempt_;
  const std::shared_ptr<const Layout> layout_;
  const bool has_origins_;
  Part part_;
  const Holders holders_;
  PartEncoder encoder_;
  std::vector<Bytes> unsent_;
  std::uint64_t sent_bytes_ = 0;
  std::optional<Part> finished_;
};

// Takes rows in any amounts, and writes them as parts that are like `blank`. One call at a time.
class PartStream {
 public:
  PartStream(const Node& node, AttemptRef attempt, Part blank, std::shared_ptr<const Layout> layout,
             PartFormat format = {});

  Future<> write(Batch rows);
  Future<> end_part();
  const std::vector<Part>& written() const { return written_; }

 private:
  Future<> write_block(bool ends_part);

  const Node& node_;
  const AttemptRef attempt_;
  const Part blank_;
  const std::shared_ptr<const Layout> layout_;
  const PartFormat format_;
  const MemoryGauge unwatched_ = std::make_shared<std::atomic<std::size_t>>(0);
  std::shared_ptr<arrow::Schema> schema_;
  CellRows waiting_;
  std::unique_ptr<OutgoingPart> open_;
  std::vector<Part> written_;
};

// Streams a finished file to the holders of `part`, as a new part of the attempt.
Future<Part> store_file(const Node& node, AttemptRef attempt, Part part,
                        std::function<Bytes(ByteRange)> read);

// Verifies a whole part that a client has sent, and streams it to its holders. Gives it as this
// cluster knows it. `read` is as PartSource's, and it blocks, so this is not for an actor.
Future<Part> store_imported_part(const Node& node, AttemptRef attempt, Part part,
                                 std::function<Bytes(ByteRange)> read);

}  // namespace hh
