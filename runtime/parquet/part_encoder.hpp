#pragma once

#include <memory>
#include <vector>

#include "runtime/model/table/part.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

// Encodes one part, a block at a time, and keeps no rows between calls. The file is the
// concatenation of the bytes returned. One call at a time, from any thread.
class PartEncoder {
 public:
  struct Finished {
    Bytes last_bytes;
    Part part;  // Without its id, transaction and cell.
  };

  explicit PartEncoder(std::shared_ptr<const Layout> layout);
  PartEncoder(PartEncoder&&) noexcept;
  PartEncoder& operator=(PartEncoder&&) noexcept;
  ~PartEncoder();

  // `slices` are in the layout's schema and hold at least one row between them.
  Bytes add_block(const std::vector<Batch>& slices);
  Finished finish();  // After at least one block. Nothing may follow it, or a call that threw.

 private:
  struct State;
  std::unique_ptr<State> take_state();

  std::unique_ptr<State> state_;
};

}  // namespace hh
