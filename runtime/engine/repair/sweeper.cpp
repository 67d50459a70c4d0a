#include "runtime/engine/repair/sweeper.hpp"

#include <spdlog/spdlog.h>

#include "runtime/engine/write/leftovers.hpp"
#include "runtime/meta/catalog/metadata_store.hpp"

namespace hh {
namespace {

constexpr Duration sweep_pause = std::chrono::seconds(5);
// From a node that has failed, to another.
constexpr Duration time_to_move_holds{1000};

InUse in_use_here(const Node& node, wire::OldestHeld::Reader question) {
  const auto table = decode_id<TableId>(question.getTable());
  const Version bound{question.getExpired()};
  if (question.getReplacedAt() == 0) return {node.holds->give_up_before(table, bound)};
  return {node.holds->oldest_before(table, bound),
          node.holds->planned_before(table, bound, node.env.clock.now())};
}

}  // namespace

Packet answer_oldest_held(const Node& node, const Call<wire::OldestHeld>& call) {
  const InUse used = in_use_here(node, call.get());
  return call.reply([&](wire::OldestHeld::Reply::Builder out) {
    out.setVersion(raw(used.oldest_held));
    encode_numbers(std::vector(used.planned.begin(), used.planned.end()),
                   out.initPlanned(used.planned.size()));
  });
}

Future<bool> Sweeper::round(const std::map<TableId, Version>& tables) {
  bool swept = false;
  for (const auto& [table, newest] : tables) {
    const Progress before = progress_[table];
    if (before.seen >= newest || node_.env.clock.now() < before.retry_at) continue;
    const auto sweeping = sweep(table, newest, true);
    if (const auto error = co_await failure_of(sweeping)) {
      spdlog::debug("table {} cannot be swept yet: {}", table.hex(), error->what());
    }
    Progress& after = progress_[table];
    if (after.seen < newest) after.retry_at = node_.env.clock.now() + sweep_pause;
    swept |= after.first > before.first || after.released > before.released;
  }
  co_return swept;
}

Future<Version> Sweeper::sweep(TableId table, Version newest, bool cautious) {
  const HistoryRef history = co_await node_.histories.load(table, newest);
  const Commit known = history->commit(history->newest());
  Progress& progress = progress_[table];
  if (progress.first < known.oldest) {
    const InUse used = co_await in_use(table, known.oldest, Version(), cautious);
    const Version first = used.oldest_held;
    if (first > progress.first) {
      co_await node_.membership.require_upgraded_nodes("removing expired versions");
      co_await node_.histories.start_at(table, first);
      progress.first = co_await remove_files(known);
      progress.released = {};  // An expired version may have shared some of those files.
    }
  }
  if (progress.released < history->last_replacement()) co_await release_replaced(history, cautious);
  if (progress.first >= known.oldest && progress.released >= history->last_replacement())
    progress.seen = known.version;
  co_return progress.first;
}

// New reads of any version use a compaction's files, so only a hold from before it can need the
// old.
Future<> Sweeper::release_replaced(HistoryRef history, bool cautious) {
  const Commit known = history->commit(history->newest());
  Progress& progress = progress_[known.table];
  const Instant now = node_.env.clock.now();
  progress.replacements_seen.try_emplace(history->last_replacement(), now);
  const bool is_leaving = node_.membership.last_known().ring->is_leaving(node_.self.id);
  Version due{};
  for (const auto& [version, seen] : progress.replacements_seen) {
    if (!cautious || is_leaving || now - seen >= grace_) due = version;
  }
  if (due <= progress.released) co_return;
  InUse used = co_await in_use(known.table, due, due, cautious);
  const Version free_up_to = used.oldest_held;
  if (free_up_to <= progress.released) co_return;
  if (!cautious || is_leaving) used.planned.clear();
  used.planned.insert(free_up_to);
  // A rollback that held them a moment ago may have brought some back.
  history = co_await latest_history(known);
  co_await run_on(node_.env.writing, [&] {
    // Or recovery could end before the compaction, at a version whose files are gone.
    if (!MetadataStore(node_.env, node_.folder)
             .commit(known.table, std::max(free_up_to, history->first())))
      fail(Code::unavailable, "this node has yet to store version {}", raw(free_up_to));
    for (const auto& [part, by, from] : history->replaced_parts(progress.released)) {
      if (by > free_up_to || *used.planned.lower_bound(from) < by ||
          progress.released_later.contains(part->id))
        continue;
      node_.env.disk.remove(node_.folder.part(known.table, part->transaction, part->id));
      progress.released_later.insert(part->id);
    }
  });
  progress.released = std::max(progress.released, *used.planned.begin());
  if (progress.released == free_up_to) progress.released_later.clear();
  std::erase_if(progress.replacements_seen,
                [&](const auto& each) { return each.first < free_up_to; });
}

Future<HistoryRef> Sweeper::latest_history(Commit known) {
  if (known.change != Change::PURGE) {
    const auto head = co_await node_.catalog.head(known.table);
    if (!head || head->current().version < known.version) {
      fail(Code::conflict, "ZooKeeper lacks version {} of {}", raw(known.version),
           known.name.full());
    }
    known = head->current();
  }
  co_return co_await node_.histories.load_head(known);
}

Future<InUse> Sweeper::in_use(TableId table, Version bound, Version replaced_at, bool cautious) {
  const ClusterView view = co_await node_.membership.refresh();
  const auto request = Message<wire::OldestHeld>::build([&](wire::OldestHeld::Builder out) {
    encode(table, out.initTable());
    out.setExpired(raw(bound));
    out.setReplacedAt(raw(replaced_at));
  });
  std::vector<Member> others = view.live_nodes();
  std::erase_if(others, [&](const Member& member) { return member.id == node_.self.id; });
  while (true) {
    const auto answers = node_.peers.call_each(others, request);
    InUse used = in_use_here(node_, request.get());
    std::vector<Member> heard;
    for (std::size_t i = 0; i < others.size(); ++i) {
      const auto error = co_await failure_of(answers[i]);
      if (error && cautious) throw Error(*error);
      if (error) continue;
      const auto answer = answers[i].take();
      used.oldest_held = std::min(used.oldest_held, Version{answer.get().getVersion()});
      for (const std::uint64_t version : answer.get().getPlanned())
        used.planned.insert(Version{version});
      heard.push_back(others[i]);
    }
    if (heard.size() == others.size()) co_return used;
    others = std::move(heard);
    co_await node_.env.clock.sleep(time_to_move_holds);
  }
}

// In this order: a transaction that has no lease by the second step is in the third's history, or
// will never commit.
Future<Version> Sweeper::remove_files(Commit known) {
  const TableId table = known.table;
  const auto here =
      co_await run_on(node_.env.writing, [&] { return transactions_here(node_, table); });
  const std::set<TransactionId> open = co_await node_.catalog.leases();
  const HistoryRef history = co_await latest_history(known);

  co_await run_on(node_.env.writing, [&] {
    // Synced, so that a crash cannot bring back what has been erased.
    Disk& disk = node_.env.disk;
    for (const TransactionId transaction : here) {
      if (open.contains(transaction)) continue;
      if (remove_unneeded(node_, *history, table, transaction) &&
          history->has_parts_of(transaction)) {
        disk.sync_folder(node_.folder.parts(table, transaction));
      }
    }
    disk.make_folders(node_.folder.parts(table));
    disk.sync_folder(node_.folder.parts(table));
    disk.sync_folder(node_.folder.manifests(table));
    MetadataStore(node_.env, node_.folder).remove_records_before(table, history->first());
  });
  co_return history->first();
}

}  // namespace hh
