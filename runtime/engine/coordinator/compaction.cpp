#include "runtime/engine/coordinator/compaction.hpp"

#include <deque>

#include "runtime/engine/coordinator/merge_work.hpp"
#include "runtime/engine/coordinator/row_search.hpp"
#include "runtime/engine/coordinator/write_target.hpp"

namespace hh {
namespace {

// The earliest version that files in today's schema can serve: none from before a column was
// dropped or changed its type.
Version earliest_with_these_columns(const History& history, const Snapshot& table) {
  const Schema& now = table.layout->schema;
  const auto is_kept = [&](const Column& column) {
    return now.has(column.id) && now.column(column.id).type == column.type;
  };
  for (Version v = table.commit.layout_version; v > history.first();
       v = history.commit(prior(v)).layout_version) {
    if (!std::ranges::all_of(history.layout(prior(v))->schema.columns, is_kept)) return v;
  }
  return history.first();
}

Version earliest_to_serve(const CompactionPlan& plan) {
  const History& history = *plan.table.history;
  const Commit& commit = plan.table.snapshot->commit;
  Version earliest = std::max({plan.serves_from, commit.oldest,
                               earliest_with_these_columns(history, *plan.table.snapshot)});
  // Versions that an earlier compaction has left to the files before it stay with those.
  for (const ServingSet& serving : history.serving_any(commit.version, commit.version)) {
    if (serving.from > serving.set.origins.first) earliest = std::max(earliest, serving.from);
  }
  return earliest;
}

// A row set that has gone and come back has other origins than the compaction has recorded.
bool are_still_there(const std::vector<RowSet>& inputs, const std::map<PartId, Origins>& present,
                     Version from) {
  const auto as_far_as_known = [from](Origins origins) {
    return Origins{std::max(origins.first, from), std::max(origins.last, from)};
  };
  return std::ranges::all_of(inputs, [&](const RowSet& input) {
    const auto found = present.find(input.id());
    return found != present.end() &&
           as_far_as_known(found->second) == as_far_as_known(input.origins);
  });
}

// Marks in `made` the rows that other commits have marked in `inputs` since the compaction began.
// Says how many they are, or nothing if the inputs have been changed in another way.
Future<std::optional<std::uint64_t>> take_over_marks(const RowSearch& search,
                                                     const TableVersion& table,
                                                     const std::vector<RowSet>& inputs,
                                                     Version began, Manifest& made) {
  RowSearch::Parts marked;
  std::uint64_t rows = 0;
  for (const RowSet& input : inputs) {
    const Version now = table.snapshot->commit.version;
    SetMarks since;
    since.add(table.history->marks_between(input.id(), began, now));
    if (table.history->row_set(input.id(), now).rows() + since.rows != input.rows())
      co_return std::nullopt;
    rows += since.rows;
    for (const Part& part : input.parts()) {
      if (since.parts.contains(part.id)) marked.push_back(&part);
    }
  }
  if (rows == 0) co_return rows;

  const RowSearch::Found listed = co_await search.marked_after(marked, began);
  const std::vector<RowSet> sets = sets_added_by(made);
  RowSearch::Parts written;
  for (const RowSet& set : sets) {
    for (const Part& part : set.files()) {
      if (part.kind != PartKind::guard) written.push_back(&part);
    }
  }
  const RowSearch::Found found = co_await search.equal_to_in_written(listed.rows, written);
  if (marked_rows(found.marks) != rows) co_return std::nullopt;
  for (const RowSet& set : sets)
    std::ranges::move(marks_in(set, found.marks), std::back_inserter(made.marks));
  co_return rows;
}

void add_result(const std::vector<RowSet>& inputs, Manifest made, Manifest& manifest) {
  // A vacuum may have expired all the versions of a past part meanwhile.
  std::erase_if(made.past, [&](const Part& part) {
    const auto is_its = [&](const Mark& mark) { return mark.part == part.id; };
    const auto serves = [&](const Mark& mark) {
      return is_its(mark) && mark.version > manifest.replaces_from;
    };
    if (std::ranges::any_of(made.marks, serves)) return false;
    std::erase_if(made.marks, is_its);
    return true;
  });
  for (const RowSet& input : inputs) manifest.removed.push_back(input.id());
  std::ranges::move(made.added, std::back_inserter(manifest.added));
  std::ranges::move(made.segments, std::back_inserter(manifest.segments));
  std::ranges::move(made.past, std::back_inserter(manifest.past));
  std::ranges::move(made.marks, std::back_inserter(manifest.marks));
}

}  // namespace

Future<std::optional<Committed>> compact(const Node& node, Transaction& transaction,
                                         Committer& committer, const CompactionPlan& plan,
                                         Cancellation cancelled) {
  const Snapshot& table = *plan.table.snapshot;
  const Version earliest = earliest_to_serve(plan);
  std::deque<MergeWork> work;
  std::vector<RewriteTask> tasks;
  for (const Merge& merge : plan.merges)
    work.emplace_back(node, plan, merge, earliest).add_tasks(tasks);
  std::vector<RewriteResult> results =
      co_await run_tasks(transaction, *table.layout, tasks, cancelled);
  std::vector<Manifest> made;
  made.reserve(work.size());
  for (const MergeWork& each : work) made.push_back(each.result(results));

  const Commit locked = co_await committer.lock(table.commit.table, transaction.id());
  const TableVersion last = co_await open_unaltered(node, transaction.target(), locked);
  Proposal proposal = transaction.propose({});
  proposal.follows = last.snapshot->commit.version;
  // Nodes differ in what they know of the origins before the oldest version.
  proposal.manifest.replaces_from = std::max(earliest, last.snapshot->commit.oldest);
  std::map<PartId, Origins> present;
  for (const RowSet& set : last.snapshot->sets) present[set.id()] = set.origins;
  const RowSearch search(node, transaction.target(), last.snapshot->commit.version, cancelled);
  bool all = true;
  for (std::size_t i = 0; i < work.size(); ++i) {
    const std::vector<RowSet>& inputs = work[i].inputs();
    std::optional<std::uint64_t> marked;
    if (are_still_there(inputs, present, proposal.manifest.replaces_from))
      marked = co_await take_over_marks(search, last, inputs, table.commit.version, made[i]);
    all = all && marked;
    if (!marked) continue;
    proposal.moved_rows += total_rows(inputs) - *marked;
    add_result(inputs, std::move(made[i]), proposal.manifest);
  }
  if (!all && (plan.all_or_none || proposal.manifest.removed.empty())) {
    fail(Code::conflict, "other changes kept rewriting parts of table {}; run this again",
         in_quotes(proposal.name.full()));
  }
  if (plan.as_copy) proposal.origin = last.snapshot->commit.origin;
  if (plan.sets_order) {
    proposal.settings = last.snapshot->commit.settings;
    proposal.settings->sort_by = plan.order;
  }
  const auto commit = transaction.commit(committer, std::move(proposal));
  co_return co_await commit;
}

}  // namespace hh
