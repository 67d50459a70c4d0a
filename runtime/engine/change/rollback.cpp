#include "runtime/engine/change/rollback.hpp"

#include "runtime/base/text.hpp"
#include "runtime/engine/change/versions.hpp"
#include "runtime/engine/coordinator/rewrite_tasks.hpp"

namespace hh {
namespace {

void propose_rows(const Snapshot& now, const Snapshot& then, std::vector<Part> rewritten,
                  Proposal& proposal) {
  Manifest& manifest = proposal.manifest;
  manifest.added = std::move(rewritten);
  std::uint64_t rows_added = total_rows(manifest.added);
  std::map<PartId, const RowSet*> wanted;
  for (const RowSet& set : then.sets) {
    if (!then.has_later_rows(set)) wanted[set.id()] = &set;
  }
  std::uint64_t rows_removed = 0;
  for (const RowSet& set : now.sets) {
    // No mark can be taken back, so a row set with others goes, and comes again.
    if (const auto same = wanted.find(set.id());
        same != wanted.end() && set.has_marks(same->second->marks)) {
      wanted.erase(same);
      continue;
    }
    manifest.removed.push_back(set.id());
    rows_removed += set.rows();
  }
  for (const RowSet& set : then.sets) {
    if (!wanted.contains(set.id()) || set.rows() == 0) continue;
    set.add_to(manifest);
    rows_added += set.rows();
  }
  for (Mark& mark : manifest.marks) mark.version = {};
  if (now.commit.rows - rows_removed + rows_added != then.commit.rows)
    fail(Code::internal, "a rollback would not have the version's rows; nothing was committed");
  proposal.moved_rows = std::min(rows_removed, rows_added);
}

// Says whether anything differs.
bool propose_the_rest(const TableVersion& table, const TableVersion& then, Proposal& proposal) {
  const Snapshot& now = *table.snapshot;
  const Version version = then.snapshot->commit.version;
  Manifest& manifest = proposal.manifest;
  manifest.change_ids(table.history->receipts(now.commit.version), then.history->receipts(version));
  manifest.positions = changes_between(table.history->positions(now.commit.version),
                                       then.history->positions(version));

  Layout layout = *then.snapshot->layout;
  layout.last_column_id = now.layout->last_column_id;
  Annotations annotations = *then.annotations();
  annotations.erase(whole_table);
  for (const Column& column : now.layout->schema.columns) annotations.erase(column.id);
  annotations.merge(Annotations(*table.annotations()));
  propose_annotations(table, std::move(annotations), layout.schema, proposal);
  TableSettings settings = fitted_to(now.commit.settings, layout.schema);
  settings.notation = then.snapshot->commit.settings.notation;
  return propose_shape(now, layout, settings, proposal) || !manifest.ids_added.empty() ||
         !manifest.ids_removed.empty() || !manifest.positions.empty();
}

}  // namespace

Future<std::optional<Committed>> roll_back(const Node& node, Transaction& transaction,
                                           Committer& committer, TableVersion then,
                                           Cancellation cancelled) {
  const Snapshot& wanted = *then.snapshot;
  const Version version = wanted.commit.version;
  std::vector<RewriteTask> tasks;
  for (const RowSet& set : wanted.sets) {
    if (!wanted.has_later_rows(set)) continue;
    for (const Part& part : set.parts()) {
      tasks.push_back(task_for_part(
          node, then.history->newest(), part,
          [version](wire::RewriteParts::Builder out) { out.setRowsAsOf(raw(version)); }));
    }
  }
  std::vector<RewriteResult> results =
      co_await run_tasks(transaction, *wanted.layout, tasks, cancelled);
  std::vector<Part> rewritten;
  for (RewriteResult& result : results)
    std::ranges::move(result.parts, std::back_inserter(rewritten));

  const Commit locked = co_await committer.lock(wanted.commit.table, transaction.id());
  const TableVersion table = co_await open_current(node, locked);
  const Commit& now = table.snapshot->commit;
  Proposal proposal = transaction.propose({});
  check_version(proposal.name, now, proposal.terms.if_version);
  check_retained(now, version);
  proposal.layout_version = now.layout_version;
  proposal.follows = now.version;
  const bool differs = co_await run_on(node.env.writing, [&] {
    propose_rows(*table.snapshot, wanted, std::move(rewritten), proposal);
    return propose_the_rest(table, then, proposal);
  });
  const Manifest& manifest = proposal.manifest;
  // A hold lives in one node's memory, so a vacuum that could not reach this one may have ignored
  // it.
  for (const RowSet& set : sets_added_by(manifest)) {
    const Part& part = set.files().front();
    const auto is_kept = [&](const Part& each) { return table.history->is_needed(each.id); };
    if (part.transaction != transaction.id() && !std::ranges::all_of(set.files(), is_kept))
      fail(Code::conflict, "table {} was compacted meanwhile", in_quotes(proposal.name.full()));
  }
  if (!differs && manifest.added.empty() && manifest.segments.empty() && manifest.removed.empty())
    co_return std::nullopt;
  const auto commit = transaction.commit(committer, std::move(proposal));
  co_return co_await commit;
}

}  // namespace hh
