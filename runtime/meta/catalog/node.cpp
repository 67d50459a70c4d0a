#include "runtime/meta/catalog/node.hpp"

namespace hh {

Future<HistoryRef> Histories::load_head(Commit head) {
  HistoryRef history = co_await load(head.table, head.version);
  if (head.version < history->first()) {
    fail(Code::unavailable, "table {} has just been changed and vacuumed; try again",
         head.name.full());
  }
  if (history->commit(head.version).transaction != head.transaction) {
    fail(
        Code::corrupt,
        "this node and ZooKeeper differ on version {} of {}; was ZooKeeper restored from a backup?",
        raw(head.version), head.name.full());
  }
  co_return history;
}

Future<TableVersion> open_current(const Node& node, Commit seen) {
  // Each further try means that the table was changed and vacuumed within the last.
  constexpr int most_tries = 8;
  Holds::Hold hold = node.holds->take(seen.table, seen.version);
  for (int tries = 1; !hold && tries < most_tries; ++tries) {
    seen = co_await node.catalog.current(seen.table);
    hold = node.holds->take(seen.table, seen.version);
  }
  if (!hold) fail(Code::busy, "table {} keeps being changed and vacuumed", seen.name.full());
  const HistoryRef history = co_await node.histories.load_head(seen);
  auto snapshot = history->recent_snapshot(seen.version);
  if (!snapshot)
    snapshot = co_await run_on(node.env.writing, [&] { return history->snapshot(seen.version); });
  co_return TableVersion{history, snapshot, hold};
}

Future<TableName> resolve_name(const Node& node, TableName given) {
  given.project = node.access->directory()->project_named(given.project);
  const TableName clean{given.project, clean_name(given.table)};
  if (clean.table == given.table) co_return given;
  const NameRecord record = co_await node.catalog.last_named(given);
  if (record.table) {
    const Commit& table = record.table->current();
    if (table.change != Change::PURGE && table.name.matches(given)) co_return given;
  }
  check_name(clean.table, "table");
  co_return clean;
}

}  // namespace hh
