#include "runtime/publish/reshard.hpp"

#include <algorithm>
#include <deque>
#include <span>

#include "runtime/base/text.hpp"
#include "runtime/ring/placement.hpp"

namespace hh {
namespace {

constexpr std::uint64_t slice_bytes = 4 * gib;
constexpr int tries_per_rewritten_slice = 3;
constexpr int rounds_before_holding = 2;

class Rewrite {
 public:
  Rewrite(const Node& node, Transaction& transaction, Cancellation cancelled)
      : node_(node), transaction_(transaction), cancelled_(std::move(cancelled)) {}

  const std::vector<AttemptId>& attempts() const { return attempts_; }

  Future<> catch_up_with(Commit head) {
    const HistoryRef history = co_await node_.histories.load_head(head);
    for (Version v = next(done_); done_ != Version{} && v <= head.version; v = next(v)) {
      if (history->commit(v).change != Change::APPEND) changed();
    }
    if (head.layout_version != transaction_.target().layout_version) changed();
    snapshot_ = history->snapshot(head.version);
    // Appends only add to the end of the list.
    while (parts_done_ < snapshot_->parts.size()) {
      const auto rest = std::span(snapshot_->parts).subspan(parts_done_);
      std::size_t count = 0;
      for (std::uint64_t bytes = 0; count < rest.size() && bytes < slice_bytes; ++count) {
        bytes += rest[count]->bytes;
      }
      co_await write_slice(rest.first(count));
      parts_done_ += count;
    }
    done_ = head.version;
  }

 private:
  using Parts = std::span<const Part* const>;

  [[noreturn]] void changed() const {
    fail(Code::conflict,
         "table {} was changed by more than appends meanwhile, and was not resharded",
         in_quotes(transaction_.target().name.full()));
  }

  Future<> write_slice(Parts parts) {
    for (int attempt = 1;; ++attempt) {
      try {
        co_return co_await attempt_slice(parts);
      } catch (const Error& error) {
        if (error.code() != Code::unavailable || attempt == tries_per_rewritten_slice) throw;
      }
      transaction_.discard_attempts_of(attempts_.size());
    }
  }

  Future<> attempt_slice(Parts parts) {
    const auto begun = co_await transaction_.begin_attempt(attempts_.size());
    const AttemptId attempt = begun.first;
    const Participants& taking_part = begun.second;
    std::deque<Future<Answer<wire::Resegregate>>> sent;
    std::uint64_t rows = 0;
    for (const Part* part : parts) {
      if (*cancelled_) fail(Code::cancelled, "the client has gone");
      sent.push_back(
          node_.peers.call<wire::Resegregate>(reader_of(*part, taking_part), [&](auto out) {
            encode(attempt, out.initAttempt());
            out.setVersion(raw(snapshot_->commit.version));
            encode(part->id, out.initPart());
          }));
      rows += part->rows;
      if (sent.size() < taking_part.cores) continue;
      co_await sent.front();
      sent.pop_front();
    }
    for (const auto& reply : sent) co_await reply;
    co_await transaction_.finish_attempt(attempt, rows);
    attempts_.push_back(attempt);
  }

  const Member& reader_of(const Part& part, const Participants& taking_part) const {
    const auto ranked = ranked_nodes(*taking_part.ring, *snapshot_->layout, part.cell, part.id);
    const auto& up = taking_part.nodes;
    const auto best = std::ranges::find_first_of(ranked, up, {}, {}, &Member::id);
    return taking_part.ring->member(*best);
  }

  const Node& node_;
  Transaction& transaction_;
  const Cancellation cancelled_;
  std::shared_ptr<const Snapshot> snapshot_;
  Version done_{};
  std::size_t parts_done_ = 0;
  std::vector<AttemptId> attempts_;
};

}  // namespace

Future<Committed> reshard(const Node& node, Transaction& transaction, Committer& committer,
                          Cancellation cancelled) {
  const TableId table = transaction.target().table;
  Rewrite rewrite(node, transaction, std::move(cancelled));
  for (int round = 0; round < rounds_before_holding; ++round) {
    const auto head = co_await node.catalog.head(table);
    if (!head) fail(Code::unavailable, "ZooKeeper no longer has this cluster's records");
    co_await rewrite.catch_up_with(head->current());
  }
  const Commit last = co_await committer.hold(table, transaction.id());
  co_await rewrite.catch_up_with(last);
  const auto commit = transaction.commit(committer, rewrite.attempts(), "", "", last.version);
  co_return co_await commit;
}

}  // namespace hh
