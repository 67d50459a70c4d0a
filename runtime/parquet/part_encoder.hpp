#pragma once

#include <memory>
#include <vector>

#include "runtime/model/table/segment.hpp"
#include "runtime/model/types/batch_slice.hpp"
#include "runtime/parquet/page_compression.hpp"

namespace hh {

struct PartFormat {
  // A part that spans buckets is soon read once for each key, and then replaced by runs.
  static PartFormat of_fresh(const Box& box) {
    return {box.grid.empty() ? Codec::snappy : Codec::lz4};
  }
  // Runs stay, and their small size pays for the guards. Those are seldom read.
  static PartFormat in(const Segment& segment, PartKind kind) {
    return {kind == PartKind::guard ? Codec::snappy : Codec::zstd, segment.has_origins};
  }

  Codec codec = Codec::snappy;
  bool has_origins = false;  // They are then the last column of the rows to encode.
};

// Encodes one part, a block at a time, and keeps no rows between calls. The file is the
// concatenation of the bytes returned. One call at a time, from any thread.
class PartEncoder {
 public:
  struct Finished {
    Bytes last_bytes;
    Part part;  // Only what the file itself shows.
  };

  explicit PartEncoder(std::shared_ptr<const Layout> layout, PartFormat format = {});
  PartEncoder(PartEncoder&&) noexcept;
  PartEncoder& operator=(PartEncoder&&) noexcept;
  ~PartEncoder();

  // `slices` are in the layout's schema, coded or not, and hold at least one row between them.
  Bytes add_block(const BatchSlices& slices);
  // After at least one block, as a rule. Nothing may follow it, or a call that threw.
  Finished finish(bool may_be_empty = false);

 private:
  struct State;
  std::unique_ptr<State> take_state();

  std::unique_ptr<State> state_;
};

}  // namespace hh
