#include "runtime/meta/catalog/catalog.hpp"

#include <algorithm>

#include "runtime/base/text.hpp"
#include "runtime/meta/catalog/envelope.hpp"
#include "runtime/meta/catalog/zookeeper_layout.hpp"

namespace hh {

Future<std::optional<Record>> Catalog::get_latest(const std::string& path) const {
  // Calls take effect in order, so both can be on their way at once.
  const auto synced = zookeeper_.sync();
  const auto record = zookeeper_.get(path);
  co_await synced;
  co_return co_await record;
}

Future<std::optional<ClusterRecord>> Catalog::cluster() const {
  const auto record = co_await get_latest("/cluster");
  if (!record) co_return std::nullopt;
  const auto message = unseal<schema::Cluster>(record->data);
  co_return ClusterRecord{decode_id<ClusterId>(message.get().getId()), message.get().getLastEvent(),
                          record->revision, message.get().getDirectoryRevision(),
                          envelope_format(record->data)};
}

Future<> Catalog::create_cluster(ClusterId id, std::vector<Write> also) const {
  // The root goes by itself, as an operator may have made it already.
  std::vector<Write> writes{{Write::Kind::create, ""}};
  if (const Applied made = co_await zookeeper_.apply(writes); made == Applied::missing) {
    fail(Code::invalid,
         "the parent of zookeeper-root does not exist in ZooKeeper; create it first");
  }
  writes = {{Write::Kind::create, "/cluster", seal_cluster({id})}};
  for (const char* folder : {"/live", "/names", "/tables", "/leases", "/events", "/sources"}) {
    writes.push_back({Write::Kind::create, folder});
  }
  writes.insert(writes.end(), also.begin(), also.end());
  co_await zookeeper_.apply(writes);
}

Future<bool> Catalog::is_being_recovered() const {
  const auto record = co_await get_latest("/recovery");
  co_return record.has_value();
}

Future<std::optional<TableHead>> Catalog::read_head(TableId table) const {
  const auto record = co_await zookeeper_.get(head_path(table));
  if (!record) co_return std::nullopt;
  const auto message = unseal<schema::Head>(record->data);
  TableHead head{decode_all(message.get().getCommits()),
                 decode_id<TransactionId>(message.get().getHeldBy())};
  if (head.commits.empty()) fail(Code::corrupt, "table {} has an empty head", table.hex());
  co_return head;
}

Future<std::optional<TableHead>> Catalog::head(TableId table) const {
  const auto synced = zookeeper_.sync();
  const auto found = read_head(table);
  co_await synced;
  co_return co_await found;
}

Future<Commit> Catalog::current(TableId table) const {
  const auto found = co_await head(table);
  if (!found) fail(Code::conflict, "the table was dropped and vacuumed meanwhile");
  co_return found->current();
}

Future<NameRecord> Catalog::last_named(TableName name) const {
  const auto entry = co_await get_latest(name_path(name));
  NameRecord record{entry.has_value()};
  if (!entry) co_return record;
  const auto table = decode_id<TableId>(unseal<schema::NameEntry>(entry->data).get().getTable());
  record.table = co_await read_head(table);
  co_return record;
}

Future<std::optional<TableHead>> Catalog::find(TableName name) const {
  NameRecord record = co_await last_named(name);
  if (record.table && !record.table->current().is_live_as(name)) record.table.reset();
  co_return std::move(record.table);
}

Future<TableId> Catalog::id_of(TableName name) const {
  const auto found = co_await find(std::move(name));
  co_return found ? found->current().table : TableId{};
}

Future<TableHead> Catalog::require(TableName name) const {
  NameRecord record = co_await last_named(name);
  if (record.table && record.table->current().is_live_as(name)) co_return std::move(*record.table);
  const bool dropped = record.table && record.table->current().change == Change::DROP;
  fail(Code::not_found, "there is no table {}; {}", in_quotes(name.full()),
       dropped ? "it was dropped, and `hh undrop` brings it back" : "`hh ls` lists the tables");
}

Future<std::vector<Commit>> Catalog::tables(bool with_dropped) const {
  co_await zookeeper_.sync();
  const auto ids = co_await zookeeper_.children("/tables");
  std::vector<Future<std::optional<TableHead>>> reads;
  reads.reserve(ids.size());
  for (const std::string& id : ids) reads.push_back(read_head(TableId::parse(id)));
  std::vector<Commit> tables;
  for (const auto& read : reads) {
    const auto head = co_await read;
    if (head && (with_dropped || !head->current().is_dropped())) tables.push_back(head->current());
  }
  std::ranges::sort(tables, {}, [](const Commit& table) { return fold_case(table.name.full()); });
  co_return tables;
}

Future<bool> Catalog::has_commit(Commit commit) const {
  const auto event = co_await get_latest(event_path(commit.event));
  if (event) co_return unseal_commit(event->data).transaction == commit.transaction;
  const auto table = co_await read_head(commit.table);
  const auto record = co_await cluster();
  if (!record || record->last_event < commit.event + events_kept) co_return false;
  if (!table) co_return commit.change == Change::PURGE;
  co_return commit.version <= table->current().version;
}

Future<std::optional<Commit>> Catalog::event(std::uint64_t number) const {
  const auto record = co_await get_latest(event_path(number));
  const Commit commit = record ? unseal_commit(record->data) : Commit{};
  if (!commit.table) co_return std::nullopt;
  co_return commit;
}

Future<EventPage> Catalog::events(std::uint64_t after, std::uint64_t limit) const {
  const auto record = co_await cluster();
  if (!record) fail_records_gone();
  EventPage page{.last = record->last_event};
  const std::uint64_t start =
      std::clamp(after, page.last - std::min(page.last, events_kept), page.last);
  page.trimmed = start != after;
  page.next = std::min(page.last, start + limit);
  std::vector<Future<std::optional<Record>>> reads;
  for (std::uint64_t event = start + 1; event <= page.next; ++event)
    reads.push_back(zookeeper_.get(event_path(event)));
  for (const auto& read : reads) {
    const auto event = co_await read;
    // Without a table, it stands for a commit that recovery could not find.
    const Commit commit = event ? unseal_commit(event->data) : Commit{};
    page.trimmed |= !commit.table;
    if (commit.table) page.events.push_back(commit);
  }
  co_return page;
}

Future<> Catalog::open_lease(TransactionId transaction, TableId table, NodeId coordinator,
                             std::uint64_t epoch, bool compacts) const {
  const Bytes lease = seal<schema::Lease>([&](schema::Lease::Builder out) {
    encode(table, out.initTable());
    encode(coordinator, out.initCoordinator());
    out.setEpoch(epoch);
    out.setCompacts(compacts);
  });
  const std::vector<Write> writes{{Write::Kind::create_ephemeral, lease_path(transaction), lease}};
  if (const Applied made = co_await zookeeper_.apply(writes); made != Applied::yes) {
    fail_records_gone();
  }
}

Future<bool> Catalog::has_lease(TransactionId transaction) const {
  const auto lease = co_await get_latest(lease_path(transaction));
  co_return lease.has_value();
}

Future<std::set<TransactionId>> Catalog::leases() const {
  co_await zookeeper_.sync();
  const auto names = co_await zookeeper_.children("/leases");
  std::set<TransactionId> transactions;
  for (const std::string& name : names) transactions.insert(TransactionId::parse(name));
  co_return transactions;
}

Future<bool> Catalog::has_lease_before(std::uint64_t epoch) const {
  const std::set<TransactionId> transactions = co_await leases();
  for (const TransactionId transaction : transactions) {
    const auto lease = co_await zookeeper_.get(lease_path(transaction));
    if (lease && unseal<schema::Lease>(lease->data).get().getEpoch() < epoch) co_return true;
  }
  co_return false;
}

Future<bool> Catalog::is_being_compacted(TableId table) const {
  const auto open = co_await read_children(zookeeper_, "/leases");
  co_return std::ranges::any_of(open, [&](const auto& each) {
    const auto lease = unseal<schema::Lease>(each.second);
    return lease.get().getCompacts() && decode_id<TableId>(lease.get().getTable()) == table;
  });
}

Future<Applied> Catalog::lock(const ClusterRecord& cluster, const TableHead& head) const {
  return zookeeper_.apply({unless_changed(cluster),
                           {Write::Kind::set, head_path(head.current().table), seal_head(head)}});
}

Future<> Catalog::revoke_lease(TransactionId transaction) const {
  const std::vector<Write> writes{{Write::Kind::remove, lease_path(transaction)}};
  co_await zookeeper_.apply(writes);
}

Future<Applied> Catalog::advance(const ClusterRecord& cluster, const TableHead& head,
                                 bool reuses_name) const {
  const Commit& commit = head.current();
  const bool creates = commit.change == Change::CREATE;
  ClusterRecord after = cluster;
  after.last_event = commit.event;
  // ZooKeeper reports the first write that fails, so the order here decides the result.
  std::vector<Write> writes{
      {Write::Kind::remove, lease_path(commit.transaction)},
      unless_changed(after),
      {creates ? Write::Kind::create : Write::Kind::set, head_path(commit.table), seal_head(head)},
      {Write::Kind::create, event_path(commit.event), seal(commit)}};
  if (takes_name(commit.change)) {
    writes.push_back({reuses_name ? Write::Kind::set : Write::Kind::create, name_path(commit.name),
                      seal_name_entry(commit.table)});
  }
  if (commit.event > events_kept) {
    writes.push_back({Write::Kind::remove, event_path(commit.event - events_kept)});
  }
  return zookeeper_.apply(std::move(writes));
}

Future<> Catalog::forget_name(TableName name, Commit renamed) const {
  const auto record = co_await cluster();
  const NameRecord named = co_await last_named(name);
  if (!record || !named.table || named.table->current().table != renamed.table ||
      named.table->current().name.matches(name)) {
    co_return;
  }
  const std::vector<Write> writes{unless_changed(*record), {Write::Kind::remove, name_path(name)}};
  co_await zookeeper_.apply(writes);
}

Future<> Catalog::forget_table(Commit purged) const {
  const auto record = co_await cluster();
  // Recovery takes the last event's number from the heads.
  if (!record || record->last_event <= purged.event) co_return;
  std::vector<Write> writes{unless_changed(*record),
                            {Write::Kind::remove, head_path(purged.table)}};
  const NameRecord named = co_await last_named(purged.name);
  if (named.table && named.table->current().table == purged.table) {
    writes.push_back({Write::Kind::remove, name_path(purged.name)});
  }
  co_await zookeeper_.apply(writes);
}

}  // namespace hh
