#include "runtime/engine/write/outgoing_part.hpp"

#include "runtime/parquet/part_index.hpp"

namespace hh {

Future<> send_to_holders(Peers& peers, const std::vector<Member>& holders, AttemptId attempt,
                         PartId part, std::uint64_t offset, const std::vector<Bytes>& bytes,
                         bool last) {
  const auto request = Message<wire::StoreCopy>::build([&](wire::StoreCopy::Builder out) {
    encode(attempt, out.initAttempt());
    encode(part, out.initPart());
    out.setOffset(offset);
    out.setLast(last);
  });
  return all_of(peers.call_each(holders, request, bytes));
}

OutgoingPart::OutgoingPart(const Node& node, AttemptRef attempt, Cell cell)
    : node_(node),
      attempt_(std::move(attempt)),
      cell_(std::move(cell)),
      id_(node.env.random.id<PartId>()),
      holders_(attempt_->holders(cell_, id_)),
      encoder_(attempt_->layout) {}

void OutgoingPart::add_block(const std::vector<Batch>& slices) {
  unsent_.push_back(encoder_.add_block(slices));
}

void OutgoingPart::finish() {
  auto ending = encoder_.finish();
  unsent_.push_back(std::move(ending.last_bytes));
  ending.part.id = id_;
  ending.part.transaction = attempt_->transaction;
  ending.part.cell = cell_;
  finished_ = std::move(ending.part);
}

Future<> OutgoingPart::send() {
  const std::uint64_t offset = sent_bytes_;
  const std::vector<Bytes> bytes = std::exchange(unsent_, {});
  for (const Bytes& piece : bytes) sent_bytes_ += piece.size();
  return send_to_holders(node_.peers, holders_, attempt_->id, id_, offset, bytes,
                         finished_.has_value());
}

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
