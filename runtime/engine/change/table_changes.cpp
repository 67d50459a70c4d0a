#include "runtime/engine/change/table_changes.hpp"

#include <algorithm>

#include "runtime/base/text.hpp"
#include "runtime/engine/change/rollback.hpp"
#include "runtime/engine/change/versions.hpp"
#include "runtime/engine/coordinator/compaction.hpp"
#include "runtime/engine/coordinator/deletion.hpp"
#include "runtime/engine/coordinator/reshard.hpp"
#include "runtime/model/ring/placement.hpp"
#include "runtime/query/predicate.hpp"

namespace hh {
namespace {

using MaybeCommitted = Future<std::optional<Committed>>;

constexpr int most_tries_after_conflicts = 5;
constexpr Duration compaction_poll_pause{100};

MaybeCommitted commit_if(bool needed, Transaction& transaction, Committer& committer,
                         Proposal proposal) {
  if (!needed) co_return std::nullopt;
  const auto commit = transaction.commit(committer, std::move(proposal));
  co_return co_await commit;
}

Future<TableVersion> lock_table(const Node& node, Transaction& transaction, Committer& committer) {
  const Commit last = co_await committer.lock(transaction.target().table, transaction.id());
  co_return co_await open_current(node, last);
}

MaybeCommitted edit_locked(const Node& node, Transaction& transaction, Committer& committer,
                           const EditTable::Fill& fill) {
  const TableVersion table = co_await lock_table(node, transaction, committer);
  Proposal proposal = transaction.propose({});
  // Also if there turns out to be nothing to do.
  check_version(proposal.name, table.snapshot->commit, proposal.terms.if_version);
  proposal.layout_version = table.snapshot->commit.layout_version;
  proposal.follows = table.snapshot->commit.version;
  proposal.replicas = table.snapshot->layout->replicas;
  const bool needed = co_await run_on(node.env.writing, [&] { return fill(table, proposal); });
  const auto commit = commit_if(needed, transaction, committer, std::move(proposal));
  co_return co_await commit;
}

MaybeCommitted delete_rows(const Node& node, Transaction& transaction, Committer& committer,
                           Cancellation cancelled) {
  const auto proposed =
      with_deletion(node, transaction, committer, transaction.propose({}), std::move(cancelled));
  const Proposal proposal = co_await proposed;
  const bool has_matches = !proposal.manifest.removed.empty() || !proposal.manifest.marks.empty();
  const auto commit = commit_if(has_matches, transaction, committer, proposal);
  co_return co_await commit;
}

// Undropping is, or a replica that replication has dropped by mistake would be lost.
bool is_for_any_role(const TableChange& change) {
  if (const auto* compaction = std::get_if<Compaction>(&change))
    return !compaction->sort_by && compaction->scope != MergeScope::all;
  return std::holds_alternative<Promote>(change) || std::holds_alternative<Demote>(change) ||
         std::holds_alternative<Undrop>(change);
}

MaybeCommitted always(Future<Committed> commit) { co_return co_await commit; }

bool gives_integers_fractions(const Schema& before, const Schema& after) {
  return std::ranges::any_of(before.columns, [&](const Column& column) {
    return is_integer(column.type) && after.has(column.id) &&
           !is_integer(after.column(column.id).type);
  });
}

}  // namespace

Predicate DeleteRows::predicate(const Schema& schema) const {
  if (where.find_first_not_of(" \t\r\n") == std::string::npos)
    fail(Code::invalid, "a delete needs a predicate; to remove every row, write `true`");
  return Predicate::parse(where, schema);
}

Future<Changed> TableChanges::apply(TableName name, TableChange change, ChangeContext context) {
  // These work from columns or files that may change before they commit.
  const bool may_redo = std::holds_alternative<DeleteRows>(change) ||
                        std::holds_alternative<Compaction>(change) ||
                        std::holds_alternative<Rollback>(change);
  if (!is_for_any_role(change) && !std::holds_alternative<Drop>(change) &&
      !std::holds_alternative<Rollback>(change) && !std::holds_alternative<Reshard>(change))
    name.check_not_of_files();
  for (int tries = 1;; ++tries) {
    Commit seen;
    if (std::holds_alternative<Undrop>(change)) {
      seen = co_await last_dropped(name);
    } else {
      const TableHead head = co_await node_.catalog.require(name);
      seen = head.current();
    }
    // The commit checks too, but only after the work.
    if (!is_for_any_role(change)) seen.check_writable();
    check_version(seen.name, seen, context.terms.if_version);
    const auto done =
        std::visit([&](const auto& request) { return run(seen, request, context); }, change);
    const auto error = co_await failure_of(done);
    if (!error || error->code() != Code::conflict || !may_redo ||
        tries == most_tries_after_conflicts) {
      co_return done.take();
    }
  }
}

Future<Commit> TableChanges::last_dropped(TableName name) {
  const std::vector<Commit> tables = co_await node_.catalog.tables(true);
  std::optional<Commit> last;
  for (const Commit& table : tables) {
    if (table.change != Change::DROP || !table.name.matches(name)) continue;
    if (!last || table.event > last->event) last = table;
  }
  if (!last) {
    fail(Code::not_found,
         "there is no dropped table {}, or its retention has ended; `hh ls --dropped` lists them",
         in_quotes(name.full()));
  }
  co_return *last;
}

Future<Changed> TableChanges::run_alone(Transaction::Target target, WriteTerms terms,
                                        Coordinator::Work work) {
  const TableId table = target.table;
  target.terms = std::move(terms);
  const auto running = coordinator_.run_alone(std::move(target), std::move(work));
  const std::optional<Commit> commit = co_await running;
  if (commit) co_return Changed{*commit, true};
  const Commit current = co_await node_.catalog.current(table);
  co_return Changed{current, false};
}

Future<Changed> TableChanges::edit(Commit seen, Change change, WriteTerms terms,
                                   EditTable::Fill fill) {
  const TableVersion table = co_await open_current(node_, seen);
  Transaction::Target target = target_for(*table.snapshot, change);
  target.name = seen.name;
  const auto done =
      run_alone(std::move(target), std::move(terms), [&](Transaction& open, Committer& committer) {
        return edit_locked(node_, open, committer, fill);
      });
  co_return co_await done;
}

Future<Changed> TableChanges::run(const Commit& seen, const DeleteRows& request,
                                  const ChangeContext& context) {
  const TableVersion table = co_await open_current(node_, seen);
  Transaction::Target target = target_for(*table.snapshot, Change::DELETE);
  target.replace_where = request.where;
  request.predicate(target.layout->schema);
  const auto done =
      run_alone(std::move(target), context.terms, [&](Transaction& open, Committer& committer) {
        return delete_rows(node_, open, committer, context.cancelled);
      });
  co_return co_await done;
}

Future<Changed> TableChanges::run(const Commit& seen, const Compaction& request,
                                  const ChangeContext& context) {
  // Only one would get to commit. If this check misses another, work is wasted but nothing harmed.
  const bool is_asked_for = request.scope > MergeScope::settle;
  while (true) {
    if (const bool busy = co_await node_.catalog.is_being_compacted(seen.table); !busy) break;
    if (!is_asked_for) fail(Code::busy, "another compaction is running");
    context.cancelled.check();
    co_await node_.env.clock.sleep(compaction_poll_pause);
  }
  const Commit head = co_await node_.catalog.current(seen.table);
  const ClusterView view = co_await node_.membership.refresh();
  CompactionPlan plan;
  plan.table = co_await open_current(node_, head);
  const Snapshot& table = *plan.table.snapshot;
  plan.order = table.commit.settings.sort_by;
  if (request.sort_by) plan.order = sort_order(table.layout->schema, *request.sort_by);
  plan.sets_order = plan.order != table.commit.settings.sort_by;
  plan.all_or_none = is_asked_for;
  plan.serves_from = request.erases_until;
  // Without keys there is no sorted copy to make, so whoever asks wants an import's parts merged.
  const bool merges_parts = is_asked_for && table.layout->keys.empty();
  const bool is_change = plan.sets_order || request.scope == MergeScope::all ||
                         (merges_parts && table.commit.origin.role == TableRole::PRIMARY);
  plan.as_copy = table.commit.is_untouched_copy() && !is_change;
  plan.seats = seats_in(*view.ring, *table.layout);
  plan.merges = co_await run_on(node_.env.compute, [&] {
    if (request.erases_until != Version{}) return plan_erasure(table, request.erases_until);
    return plan_merges(table, plan.order, plan.seats, request.scope, plan.as_copy);
  });
  if (plan.merges.empty() && !plan.sets_order) co_return Changed{table.commit, false};
  co_await node_.membership.require_upgraded_nodes("compaction");
  const auto done = run_alone(target_for(table, Change::COMPACT), context.terms,
                              [&](Transaction& open, Committer& committer) {
                                return compact(node_, open, committer, plan, context.cancelled);
                              });
  co_return co_await done;
}

Future<Changed> TableChanges::run(const Commit& /*seen*/, const Reshard& request,
                                  const ChangeContext& context) {
  const Commit& base = request.based_on;
  return run_alone(
      {base.name, base.table, Change::RESHARD, request.layout, base.layout_version, true},
      context.terms, [this, &context](Transaction& open, Committer& committer) {
        return always(reshard(node_, open, committer, context.cancelled));
      });
}

Future<Changed> TableChanges::run(const Commit& seen, const Alteration& request,
                                  const ChangeContext& context) {
  return edit(seen, Change::ALTER, context.terms,
              [&request](const TableVersion& table, Proposal& proposal) {
                const Snapshot& now = *table.snapshot;
                const Layout layout = altered(*now.layout, request.columns);
                check_values_fit(now, layout.schema);
                proposal.needs_upgraded_nodes =
                    gives_integers_fractions(now.layout->schema, layout.schema);
                propose_annotations(table, *table.annotations(), layout.schema, proposal);
                return propose_shape(
                    now, layout, altered(now.commit.settings, request, layout.schema), proposal);
              });
}

Future<Changed> TableChanges::run(const Commit& seen, const Annotate& request,
                                  const ChangeContext& context) {
  return edit(seen, Change::ANNOTATE, context.terms,
              [&request](const TableVersion& table, Proposal& proposal) {
                const Schema& schema = table.snapshot->layout->schema;
                Annotations annotations = *table.annotations();
                const bool exists = request.subject == whole_table || schema.has(request.subject);
                if (table.snapshot->commit.table != request.table || !exists ||
                    annotation_of(annotations, request.subject) != request.before) {
                  fail(Code::conflict, "table {} changed meanwhile",
                       in_quotes(proposal.name.full()));
                }
                annotations[request.subject] = request.after;
                check_limits(annotations);
                return propose_annotations(table, std::move(annotations), schema, proposal);
              });
}

Future<Changed> TableChanges::run(const Commit& seen, const Rename& request,
                                  const ChangeContext& context) {
  // Who may read a version follows from the project in its name, so that must never change.
  if (!same_name(node_.access->directory()->project_named(request.to.project), seen.name.project)) {
    fail(Code::invalid,
         "a table cannot be renamed into another project; share it, or scan and publish it");
  }
  const TableName to{seen.name.project, clean_name(request.to.table)};
  check_name(to.table, "table");
  const auto renaming =
      edit(seen, Change::RENAME, context.terms, [&](const TableVersion& table, Proposal& proposal) {
        proposal.new_name = to;
        return to.full() != table.snapshot->commit.name.full();
      });
  const Changed renamed = co_await renaming;
  if (renamed.changed) {
    // A record that stays does no harm.
    const auto forgotten = node_.catalog.forget_name(seen.name, renamed.commit);
    co_await failure_of(forgotten);
  }
  co_return renamed;
}

Future<Changed> TableChanges::run(const Commit& seen, const Rollback& request,
                                  const ChangeContext& context) {
  TableVersion then = co_await open_current(node_, seen);
  check_retained(then.snapshot->commit, request.version);
  then = as_of(node_, then, request.version);
  Transaction::Target target = target_for(*then.snapshot, Change::ROLLBACK);
  target.name = seen.name;
  const auto done =
      run_alone(std::move(target), context.terms, [&](Transaction& open, Committer& committer) {
        return roll_back(node_, open, committer, then, context.cancelled);
      });
  co_return co_await done;
}

Future<Changed> TableChanges::run(const Commit& seen, const Promote&,
                                  const ChangeContext& context) {
  return edit(seen, Change::PROMOTE, context.terms,
              [](const TableVersion& table, Proposal& proposal) {
                Origin& origin = proposal.origin.emplace(table.snapshot->commit.origin);
                ++origin.term;
                origin.event = 0;
                return std::exchange(origin.role, TableRole::PRIMARY) != TableRole::PRIMARY;
              });
}

Future<Changed> TableChanges::run(const Commit& seen, const Demote&, const ChangeContext& context) {
  return edit(seen, Change::DEMOTE, context.terms,
              [](const TableVersion& table, Proposal& proposal) {
                Origin& origin = proposal.origin.emplace(table.snapshot->commit.origin);
                return std::exchange(origin.role, TableRole::DEMOTED) == TableRole::PRIMARY;
              });
}

Future<Changed> TableChanges::run(const Commit& seen, const Drop&, const ChangeContext& context) {
  return edit(seen, Change::DROP, context.terms,
              [](const TableVersion&, Proposal&) { return true; });
}

Future<Changed> TableChanges::run(const Commit& seen, const Undrop&, const ChangeContext& context) {
  return edit(seen, Change::UNDROP, context.terms,
              [](const TableVersion& table, Proposal& proposal) {
                const Origin& origin = table.snapshot->commit.origin;
                if (origin.role != TableRole::PRIMARY) proposal.origin = origin;
                return true;
              });
}

}  // namespace hh
