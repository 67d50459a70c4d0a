#include "runtime/engine/coordinator/own_rows.hpp"

#include <arrow/record_batch.h>

#include <deque>

#include "runtime/engine/coordinator/own_slice.hpp"
#include "runtime/engine/coordinator/upsert.hpp"
#include "runtime/input/arrow/arrow_rows.hpp"

namespace hh {
namespace {

constexpr std::size_t own_chunk_bytes = 2 * mib;
constexpr std::size_t most_batches_a_chunk = 1024;
constexpr std::size_t own_chunks_at_once = 6;

// Takes batches from the front of `rest`. A small write must be one chunk, to become one part.
Chunk next_chunk(std::span<const Batch>& rest, const Schema& schema) {
  arrow::RecordBatchVector batches;
  for (std::size_t bytes = 0;
       !rest.empty() && bytes < own_chunk_bytes && batches.size() < most_batches_a_chunk;
       rest = rest.subspan(1)) {
    batches.push_back(rest.front());
    bytes += size_in_chunk(*rest.front());
  }
  return arrow_chunk({}, 0, batches, schema);
}

Future<> send_rows(const Node& node, const Schema& schema, std::span<const Batch> rest,
                   OwnAttempt& attempt) {
  const std::vector<Member>& nodes = attempt.participants.nodes;
  const std::size_t first_turn = node.env.random.next() % nodes.size();
  std::deque<Future<Answer<wire::Chunk>>> sent;
  for (std::uint32_t piece = 1; !rest.empty() || !sent.empty();) {
    if (rest.empty() || sent.size() == own_chunks_at_once) {
      const auto answer = co_await sent.front();
      attempt.records += answer.get().getRecords();
      sent.pop_front();
      continue;
    }
    const Chunk chunk = co_await run_on(node.env.compute, [&] { return next_chunk(rest, schema); });
    const auto fill = [&](wire::Chunk::Builder out) {
      encode(attempt.id, out.initAttempt());
      out.setFormat(as_data(chunk.format.bytes().view()));
      out.setPiece(piece);
    };
    const Member& segregator = nodes[(first_turn + piece) % nodes.size()];
    sent.push_back(node.peers.call<wire::Chunk>(segregator, fill, {chunk.text}));
    ++piece;
  }
}

// No attempt if there are no rows.
Future<std::vector<AttemptId>> write_batches(const Node& node, Transaction& transaction,
                                             std::span<const Batch> rows) {
  std::vector<AttemptId> attempts;
  if (rows.empty()) co_return attempts;
  const auto written = write_own_slice(transaction, [&](OwnAttempt& attempt) {
    return send_rows(node, transaction.target().layout->schema, rows, attempt);
  });
  attempts.push_back(co_await written);
  co_return attempts;
}

}  // namespace

Future<std::optional<Committed>> write_own_rows(const Node& node, Transaction& transaction,
                                                Committer& committer, const WriteRows& request) {
  const std::vector<AttemptId> added = co_await write_batches(node, transaction, request.rows);
  const std::vector<AttemptId> removed =
      co_await write_batches(node, transaction, request.removals);
  Proposal proposal = transaction.propose(added);
  proposal.manifest.positions = request.positions;
  proposal.precondition = request.precondition;
  if (!transaction.target().layout->primary_key.empty() && added.size() + removed.size() > 0) {
    const auto decided = with_upsert(node, transaction, committer, std::move(proposal),
                                     transaction.parts_of(removed));
    proposal = co_await decided;
  }
  const auto commit = transaction.commit(committer, std::move(proposal));
  co_return co_await commit;
}

}  // namespace hh
