#include "runtime/engine/coordinator/own_rows.hpp"

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <deque>

#include "runtime/engine/coordinator/attempt_opening.hpp"
#include "runtime/engine/coordinator/own_slice.hpp"
#include "runtime/engine/coordinator/upsert.hpp"
#include "runtime/engine/write/row_sending.hpp"

namespace hh {
namespace {

constexpr std::size_t own_batches_at_once = 8;

Future<> send_rows(const Node& node, const Transaction& transaction, std::span<const Batch> rows,
                   OwnAttempt& own) {
  const std::vector<Member>& nodes = own.participants.nodes;
  const Member& any = nodes[node.env.random.next() % nodes.size()];
  const Attempt attempt = attempt_as_seen_by(any.id, transaction, own.id, own.participants);
  std::size_t bytes = 0;
  for (const Batch& batch : rows) bytes += arrow::util::TotalBufferSize(*batch);
  const RowSender sender(node.peers, attempt, bytes <= most_uncut_bytes ? &any : nullptr);

  std::deque<Future<>> sent;
  for (const Batch& batch : rows) {
    std::optional<std::int64_t> first_number;
    if (attempt.numbers_rows) first_number = own.records;
    auto answers = co_await run_on(node.env.compute, [&] {
      return sender.send(segregate(batch, sender.grid(), sender.writer_of_bucket(), first_number));
    });
    sent.push_back(all_of(std::move(answers)));
    own.records += batch->num_rows();
    if (sent.size() < own_batches_at_once) continue;
    co_await sent.front();
    sent.pop_front();
  }
  for (const Future<>& rest : sent) co_await rest;
}

// No attempt if there are no rows.
Future<std::vector<AttemptId>> write_batches(const Node& node, Transaction& transaction,
                                             std::span<const Batch> rows) {
  std::vector<AttemptId> attempts;
  if (rows.empty()) co_return attempts;
  const auto written = write_own_slice(transaction, [&](OwnAttempt& attempt) {
    return send_rows(node, transaction, rows, attempt);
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
  proposal.ignores_quota = request.ignores_quota;
  if (!transaction.target().layout->primary_key.empty() && added.size() + removed.size() > 0) {
    const auto decided = with_upsert(node, transaction, committer, std::move(proposal),
                                     transaction.parts_of(removed));
    proposal = co_await decided;
  }
  const auto commit = transaction.commit(committer, std::move(proposal));
  co_return co_await commit;
}

}  // namespace hh
