#include "runtime/engine/write/imported_part.hpp"

#include "runtime/engine/write/outgoing_part.hpp"
#include "runtime/parquet/part_index.hpp"

namespace hh {

Future<Part> store_imported_part(const Node& node, AttemptRef attempt, Part part,
                                 std::function<Bytes(ByteRange)> read) {
  try {
    verify_part(part, read);
  } catch (const Error& error) {
    // No other node or later try would do better.
    throw Error(error.code() == Code::corrupt ? Code::invalid : error.code(), error.what());
  }

  // Nodes know a part by its id alone, so a client must not choose that.
  part.original = std::exchange(part.id, node.env.random.id<PartId>());
  part.transaction = attempt->transaction;
  const std::vector<Member> holders = attempt->holders(part.cell, part.id);
  for (const ByteRange& step : verifiable_steps(part)) {
    const auto stored = send_to_holders(node.peers, holders, attempt->id, part.id, step.offset,
                                        {read(step)}, step.end() == part.bytes);
    co_await stored;
  }
  co_return part;
}

}  // namespace hh
