#include "runtime/engine/change/ancestry.hpp"

#include <algorithm>

#include "runtime/meta/catalog/zookeeper_layout.hpp"

namespace hh {
namespace {

InHistory find_in(const History& history, const EventMark& mark) {
  const Commit first = history.commit(history.first());
  if (first.transaction == mark.transaction || history.find(mark.transaction))
    return InHistory::yes;
  return first.event > mark.event ? InHistory::unknown : InHistory::no;
}

Future<InHistory> trace_commit(const Node& node, EventMark mark, std::optional<Commit> table) {
  if (!mark.transaction) co_return InHistory::unknown;
  if (const auto logged = co_await node.catalog.event(mark.event))
    co_return logged->transaction == mark.transaction ? InHistory::yes : InHistory::no;
  if (!table) co_return InHistory::unknown;
  const HistoryRef history = co_await node.histories.load_head(*table);
  co_return find_in(*history, mark);
}

}  // namespace

Future<std::vector<InHistory>> trace_commits(const Node& node, std::string project,
                                             std::vector<CopiedCommit> commits) {
  const auto cluster = co_await node.catalog.cluster();
  if (!cluster) fail_records_gone();
  std::vector<Commit> tables;
  if (std::ranges::any_of(commits, [](const CopiedCommit& each) { return bool(each.lineage); }))
    tables = co_await node.catalog.tables(true);
  std::map<TableId, std::optional<Commit>> by_lineage;
  for (const Commit& table : tables) {
    if (table.change != Change::PURGE && same_name(table.name.project, project))
      by_lineage[table.lineage()] = table;
  }
  std::vector<InHistory> found;
  for (const CopiedCommit& commit : commits) {
    InHistory answer = InHistory::no;
    if (commit.mark.event <= cluster->last_event)
      answer = co_await trace_commit(node, commit.mark, by_lineage[commit.lineage]);
    found.push_back(answer);
  }
  co_return found;
}

}  // namespace hh
