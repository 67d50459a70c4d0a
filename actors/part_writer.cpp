// Encodes this node's cells into parts, stores the copies that it is sent, and removes those that
// were never committed.
#include <spdlog/spdlog.h>

#include "actors/caf_actor.hpp"
#include "actors/protocols.hpp"
#include "runtime/engine/write/attempt_writer.hpp"
#include "runtime/engine/write/copy_store.hpp"
#include "runtime/engine/write/leftovers.hpp"

namespace hh {
namespace {

constexpr std::size_t max_attempts = 1024;
constexpr Duration settle_interval{2000};
// Writes come in series, and getting memory from the system again slows each by a tenth.
constexpr Duration memory_kept_for = std::chrono::minutes(1);
constexpr Duration disk_trouble_time = std::chrono::seconds(30);  // After a write has failed.

class PartWriterState {
 public:
  PartWriterState(const Node& node, std::size_t write_buffer_bytes)
      : node_(node), budget_(write_buffer_bytes, node.env.cores) {}

  Future<> run() {
    std::map<TransactionId, TableId> earlier;
    for (bool listed = false;;) {
      if (!listed) {
        const auto listing =
            run_on(node_.env.reading, [this] { return transactions_in_doubt(node_); });
        const auto error = co_await failure_of(listing);
        listed = !error;
        if (listed) earlier = listing.take();
      }
      co_await node_.env.clock.sleep(settle_interval);
      if (!earlier.empty()) {
        const auto current = zookeeper_is_current(node_);
        if (const auto error = co_await failure_of(current); !error && current.take()) {
          unsettled_.merge(std::exchange(earlier, {}));
        }
      }
      const auto transactions = unsettled_;
      for (const auto& [transaction, table] : transactions) co_await try_to_settle(transaction);
      node_.counters->open_attempts = attempts_.size();
      if (!attempts_.empty()) last_write_ = node_.env.clock.now();
      if (last_write_ && node_.env.clock.now() - *last_write_ > memory_kept_for) {
        last_write_.reset();
        co_await run_on(node_.env.writing, release_freed_memory);
      }
    }
  }

  Future<AttemptRef> handle(FindAttempt request) { co_return find(request.attempt).attempt; }

  Future<Packet> handle(Call<wire::OpenAttempt> call) {
    if (attempts_.size() >= max_attempts) {
      fail(Code::busy, "{} is already writing {} attempts", node_.self.name, max_attempts);
    }
    const auto ring = node_.membership.last_known().ring;
    if (!call.get().hasRing() && call.get().getRingRevision() != ring->revision)
      co_return call.reply([](auto out) { out.setNeedsRing(true); });
    const auto attempt = std::make_shared<Attempt>(call.get(), node_.self.id, *ring);
    const Open open{attempt, std::make_shared<AttemptWriter>(node_, attempt, budget_),
                    std::make_shared<CopyStore>(node_, attempt)};
    unsettled_[attempt->transaction] = attempt->table;  // Even a failure may leave a folder.
    co_await watching_disk(attempt->transaction, open.copies->open());
    const bool nearly_full = co_await run_on(
        node_.env.writing, [&] { return node_.env.disk.is_nearly_full(node_.folder.root); });
    attempts_.emplace(attempt->id, open);
    unsettled_[attempt->transaction] = attempt->table;
    last_write_ = node_.env.clock.now();
    co_return call.reply([&](auto out) { out.setDiskInTrouble(nearly_full || has_disk_failed()); });
  }

  Future<Packet> handle(Call<wire::Rows> call) {
    const Open open = open_for(call);
    const auto added = open.writer->add(std::move(call));
    co_await watching_disk(open.attempt->transaction, added);
    co_return Call<wire::Rows>::reply();
  }

  Future<Packet> handle(Call<wire::FlushAttempt> call) {
    const Open open = open_for(call);
    const auto parts = co_await watching_disk(open.attempt->transaction, open.writer->flush());
    co_return call.reply([&](wire::FlushAttempt::Reply::Builder out) {
      encode_all(parts, out.initParts(parts.size()));
      out.setDigestedRows(open.writer->digest().rows);
      out.setDigestSum(open.writer->digest().sum);
    });
  }

  Future<Packet> handle(Call<wire::StoreCopy> call) {
    const Open open = open_for(call);
    co_await watching_disk(open.attempt->transaction, open.copies->store(call));
    co_return call.reply();
  }

  Future<Packet> handle(Call<wire::SealAttempt> call) {
    const Open open = open_for(call);
    const auto copies = co_await watching_disk(open.attempt->transaction, open.copies->seal());
    attempts_.erase(open.attempt->id);
    co_return call.reply([&](auto out) { encode_copies(copies, out.initCopies(copies.size())); });
  }

  Future<Packet> handle(Call<wire::DiscardAttempt> call) {
    const auto id = decode_id<AttemptId>(call.get().getAttempt());
    discard_if([&](const Attempt& attempt) { return attempt.id == id; });
    co_return call.reply();
  }

  Future<Packet> handle(Call<wire::CloseTransaction> call) {
    co_await try_to_settle(decode_id<TransactionId>(call.get().getTransaction()));
    co_return call.reply();
  }

 private:
  struct Open {
    AttemptRef attempt;
    std::shared_ptr<AttemptWriter> writer;
    std::shared_ptr<CopyStore> copies;
  };

  // A fault of this disk fails only the attempt, which is then tried again with a stand-in.
  template <class T>
  Future<T> watching_disk(TransactionId transaction, Future<T> work) {
    const auto error = co_await failure_of(work);
    if (!error || error->code() != Code::io) co_return work.take();
    // A transaction that has ended loses its folder, even under a write. The disk is not to blame.
    if (const bool is_open = co_await node_.catalog.has_lease(transaction); is_open) {
      if (!has_disk_failed())
        spdlog::warn("other nodes will stand in for this one: {}", error->what());
      disk_failed_ = node_.env.clock.now();
    }
    throw Error(Code::unavailable, error->what());
  }

  bool has_disk_failed() const { return node_.env.clock.now() < disk_failed_ + disk_trouble_time; }

  const Open& find(AttemptId id) const {
    const auto found = attempts_.find(id);
    if (found == attempts_.end()) {
      fail(Code::unavailable, "{} has restarted, or the publish was aborted", node_.self.name);
    }
    return found->second;
  }

  template <class Request>
  const Open& open_for(const Call<Request>& call) const {
    return find(decode_id<AttemptId>(call.get().getAttempt()));
  }

  template <class Test>
  void discard_if(Test test) {
    std::erase_if(attempts_, [&](const auto& entry) {
      if (!test(*entry.second.attempt)) return false;
      entry.second.writer->discard();
      return true;
    });
  }

  Future<> try_to_settle(TransactionId transaction) {
    const auto found = unsettled_.find(transaction);
    if (found == unsettled_.end()) co_return;
    const auto settled = settle(node_, found->second, transaction);
    if (const auto error = co_await failure_of(settled)) {
      spdlog::debug("transaction {} stays for now: {}", transaction.hex(), error->what());
    } else if (settled.take()) {
      discard_if([&](const Attempt& attempt) { return attempt.transaction == transaction; });
      unsettled_.erase(transaction);
    }
  }

  const Node& node_;
  WriteBudget budget_;
  std::map<AttemptId, Open> attempts_;
  std::map<TransactionId, TableId> unsettled_;  // They have files here, and may not be committed.
  std::optional<Instant> last_write_;
  Instant disk_failed_ = Instant::min();
};

}  // namespace

std::unique_ptr<PartWriter> make_part_writer(ActorSystem& system, const Node& node,
                                             std::size_t write_buffer_bytes) {
  return CafActor<PartWriterState, PartWriter>::make(system, [&node, write_buffer_bytes] {
    return std::make_shared<PartWriterState>(node, write_buffer_bytes);
  });
}

}  // namespace hh
