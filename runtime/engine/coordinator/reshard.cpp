#include "runtime/engine/coordinator/reshard.hpp"

#include <deque>
#include <span>

#include "runtime/base/text.hpp"
#include "runtime/engine/coordinator/own_slice.hpp"
#include "runtime/engine/read/slice.hpp"

namespace hh {
namespace {

constexpr int rounds_before_holding = 2;

class Resharding {
 public:
  Resharding(const Node& node, Transaction& transaction, Cancellation cancelled)
      : node_(node), transaction_(transaction), cancelled_(std::move(cancelled)) {}

  const std::vector<AttemptId>& attempts() const { return attempts_; }

  Future<Commit> catch_up_with(Commit head) {
    const TableVersion table = co_await open_current(node_, head);
    head = table.snapshot->commit;
    if (head.layout_version != transaction_.target().layout_version) changed();
    const std::vector<Slice> parts = done_.hold ? appended(table) : slices_of(*table.snapshot);
    for (std::span rest(parts); !rest.empty();) {
      std::size_t count = 0;
      for (std::uint64_t bytes = 0; count < rest.size() && bytes < own_slice_bytes; ++count) {
        bytes += rest[count].part->bytes;
      }
      const auto written = write_own_slice(transaction_, [&](OwnAttempt& attempt) {
        return send(attempt, *table.snapshot, rest.first(count));
      });
      const AttemptId attempt = co_await written;
      attempts_.push_back(attempt);
      rest = rest.subspan(count);
    }
    done_ = table;
    co_return head;
  }

 private:
  [[noreturn]] void changed() const {
    fail(Code::conflict,
         "table {} was changed by more than appends meanwhile, and was not resharded",
         in_quotes(transaction_.target().name.full()));
  }

  // Even those that have since been compacted: the hold on `done_` has kept them.
  std::vector<Slice> appended(const TableVersion& table) const {
    std::vector<Slice> parts;
    for (Version v = next(done_.snapshot->commit.version); v <= table.snapshot->commit.version;
         v = next(v)) {
      const Entry entry = table.history->entry(v);
      const Change change = entry.commit.change;
      if (change == Change::COMPACT || change == Change::VACUUM || change == Change::ALTER)
        continue;
      if (change != Change::APPEND) changed();
      for (const Part& part : entry.manifest->added)
        parts.push_back(Slice::unmarked(table.history->row_set(part.id, v), part));
    }
    return parts;
  }

  Future<> send(OwnAttempt& attempt, const Snapshot& table, std::span<const Slice> parts) {
    std::deque<Future<Answer<wire::Resegregate>>> sent;
    for (const Slice& slice : parts) {
      const Part* part = slice.part;
      cancelled_.check();
      const Member& reader = attempt.reader_of(*table.layout, *part);
      sent.push_back(node_.peers.call<wire::Resegregate>(reader, [&](auto out) {
        encode(attempt.id, out.initAttempt());
        out.setVersion(raw(table.commit.version));
        encode(part->id, out.initPart());
        if (!slice.without.empty()) out.setWithout(as_data(slice.without.bytes()));
      }));
      attempt.records += part->rows - slice.without.count();
      if (sent.size() < attempt.participants.cores) continue;
      co_await sent.front();
      sent.pop_front();
    }
    for (const auto& reply : sent) co_await reply;
  }

  const Node& node_;
  Transaction& transaction_;
  const Cancellation cancelled_;
  TableVersion done_;
  std::vector<AttemptId> attempts_;
};

}  // namespace

Future<Committed> reshard(const Node& node, Transaction& transaction, Committer& committer,
                          Cancellation cancelled) {
  const TableId table = transaction.target().table;
  Resharding resharding(node, transaction, std::move(cancelled));
  for (int round = 0; round < rounds_before_holding; ++round) {
    const Commit head = co_await node.catalog.current(table);
    co_await resharding.catch_up_with(head);
  }
  const Commit locked = co_await committer.lock(table, transaction.id());
  const Commit last = co_await resharding.catch_up_with(locked);
  Proposal proposal = transaction.propose(resharding.attempts());
  proposal.follows = last.version;
  proposal.moved_rows = total_rows(proposal.manifest.added);
  if (proposal.moved_rows != last.rows) {
    fail(Code::internal, "{} rows were written for a table of {}; nothing was committed",
         format_count(proposal.moved_rows), format_count(last.rows));
  }
  const auto commit = transaction.commit(committer, std::move(proposal));
  co_return co_await commit;
}

}  // namespace hh
