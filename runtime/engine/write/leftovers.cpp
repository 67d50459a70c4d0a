#include "runtime/engine/write/leftovers.hpp"

#include "runtime/meta/catalog/metadata_store.hpp"

namespace hh {

bool remove_unneeded(const Node& node, const History& history, TableId table,
                     TransactionId transaction) {
  // Otherwise it may lack a rollback that needs parts from before its checkpoint.
  if (history.commit(history.newest()).oldest < history.first()) {
    fail(Code::unavailable, "this node has yet to catch up with table {}", table.hex());
  }
  Disk& disk = node.env.disk;
  if (!history.find(transaction)) disk.remove(node.folder.manifest(table, transaction));
  const std::string folder = node.folder.parts(table, transaction);
  bool removed = false;
  for (const auto part : list_ids<PartId>(disk, folder, ".parquet")) {
    if (history.find(part)) continue;
    disk.remove(node.folder.part(table, transaction, part));
    removed = true;
  }
  if (!history.has_parts_of(transaction)) disk.remove(folder);
  return removed;
}

std::set<TransactionId> transactions_here(const Node& node, TableId table) {
  std::set<TransactionId> found;
  for (const auto& folder : {node.folder.parts(table), node.folder.manifests(table)}) {
    for (const auto id : list_ids<TransactionId>(node.env.disk, folder)) found.insert(id);
  }
  return found;
}

Future<bool> settle(const Node& node, TableId table, TransactionId transaction) {
  if (const bool open = co_await node.catalog.has_lease(transaction); open) co_return false;
  const auto newest = co_await node.histories.newest_here(table);
  auto head = co_await node.catalog.head(table);
  if (!head && newest && newest->change == Change::PURGE) head = TableHead{{*newest}};
  if (newest && (!head || head->current().version < newest->version)) {
    fail(Code::conflict, "ZooKeeper lacks version {} of {}", raw(newest->version),
         newest->name.full());
  }
  if (!head) {
    const auto cluster = co_await node.catalog.cluster();
    if (!cluster) fail(Code::conflict, "ZooKeeper no longer has this cluster's records");
    // Only the transaction that creates a table knows its id until that commits.
    co_await run_on(node.env.writing, [&] { node.env.disk.remove(node.folder.table(table)); });
    co_return true;
  }
  const HistoryRef history = co_await node.histories.load_head(head->current());
  co_await run_on(node.env.writing, [&] { remove_unneeded(node, *history, table, transaction); });
  co_return true;
}

std::map<TransactionId, TableId> transactions_in_doubt(const Node& node) {
  const MetadataStore store(node.env, node.folder);
  std::map<TransactionId, TableId> found;
  for (const auto table : list_ids<TableId>(node.env.disk, node.folder.tables())) {
    for (const TransactionId id : transactions_here(node, table)) found[id] = table;
    if (const auto checkpoint = store.checkpoint(table)) {
      for (const RowSet& set : sets_added_by(*checkpoint->state.manifest)) {
        for (const Part& part : set.files()) found.erase(part.transaction);
      }
    }
    for (const Version version : store.versions(table)) {
      if (const auto commit = store.commit(table, version)) found.erase(commit->transaction);
    }
  }
  return found;
}

Future<bool> zookeeper_is_current(const Node& node) {
  const ClusterView view = co_await node.membership.refresh();
  const std::vector<Member> members = view.ring->everyone();
  if (view.live.size() < members.size()) co_return false;
  std::uint64_t newest_seen = 0;
  for (const Member& member : members) {
    const auto pong = co_await node.peers.call<wire::Ping>(member, [](auto) {});
    newest_seen = std::max(newest_seen, pong.get().getLastEvent());
  }
  const auto cluster = co_await node.catalog.cluster();
  co_return cluster && cluster->last_event >= newest_seen;
}

}  // namespace hh
