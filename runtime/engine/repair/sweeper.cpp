#include "runtime/engine/repair/sweeper.hpp"

#include <spdlog/spdlog.h>

#include "runtime/engine/write/leftovers.hpp"
#include "runtime/meta/catalog/metadata_store.hpp"

namespace hh {
namespace {

constexpr Duration sweep_pause = std::chrono::seconds(5);
// From a node that has failed, to another.
constexpr Duration time_to_move_holds{1000};

}  // namespace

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
    swept |= after.first > before.first;
  }
  co_return swept;
}

Future<Version> Sweeper::sweep(TableId table, Version newest, bool cautious) {
  const HistoryRef history = co_await node_.histories.load(table, newest);
  const Commit known = history->commit(history->newest());
  Progress& progress = progress_[table];
  if (progress.first < known.oldest) {
    const Version first = co_await oldest_held(table, known.oldest, cautious);
    if (first > progress.first) {
      co_await node_.membership.require_upgraded_nodes("removing expired versions");
      co_await node_.histories.start_at(table, first);
      progress.first = co_await remove_files(known);
    }
  }
  if (progress.first >= known.oldest) progress.seen = known.version;
  co_return progress.first;
}

Future<Version> Sweeper::oldest_held(TableId table, Version expired, bool cautious) {
  const ClusterView view = co_await node_.membership.refresh();
  const auto request = Message<wire::OldestHeld>::build([&](wire::OldestHeld::Builder out) {
    encode(table, out.initTable());
    out.setExpired(raw(expired));
  });
  std::vector<Member> others = view.live_nodes();
  std::erase_if(others, [&](const Member& member) { return member.id == node_.self.id; });
  while (true) {
    const auto answers = node_.peers.call_each(others, request);
    Version oldest = node_.holds->give_up_before(table, expired);
    std::vector<Member> heard;
    for (std::size_t i = 0; i < others.size(); ++i) {
      const auto error = co_await failure_of(answers[i]);
      if (error && cautious) throw Error(*error);
      if (error) continue;
      oldest = std::min(oldest, Version{answers[i].take().get().getVersion()});
      heard.push_back(others[i]);
    }
    if (heard.size() == others.size()) co_return oldest;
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
  if (known.change != Change::PURGE) {
    const auto head = co_await node_.catalog.head(table);
    if (!head || head->current().version < known.version) {
      fail(Code::conflict, "ZooKeeper lacks version {} of {}", raw(known.version),
           known.name.full());
    }
    known = head->current();
  }
  const HistoryRef history = co_await node_.histories.load_head(known);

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
