#include "runtime/engine/coordinator/compaction.hpp"

#include "runtime/base/text.hpp"
#include "runtime/engine/coordinator/replacements.hpp"
#include "runtime/model/ring/placement.hpp"

namespace hh {
namespace {

// A task with more than this is cut, so that a failure repeats less.
constexpr std::uint64_t most_task_bytes = gib;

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

Future<RewriteResult> runs_in(Future<Answer<wire::WriteRuns>> call) {
  const auto answer = co_await call;
  co_return RewriteResult{decode_all(answer.get().getParts())};
}

// The tasks that make one merge's result, and then that result.
class MergeWork {
 public:
  MergeWork(const Node& node, const CompactionPlan& plan, const Merge& merge)
      : node_(node), plan_(plan), table_(*plan.table.snapshot), merge_(merge) {}

  void add_tasks(std::vector<RewriteTask>& tasks) {
    first_task_ = tasks.size();
    if (merge_.kind == Merge::Kind::fresh) {
      const bool has_keys = !table_.layout->keys.empty();
      tasks.push_back(task_for_merge(node_, table_, merge_.inputs,
                                     has_keys ? std::vector<ColumnId>{} : plan_.order));
    } else if (merge_.kind == Merge::Kind::sort) {
      begin_segment({.layout = plan_.as_copy
                                   ? std::make_shared<Layout>(with_source_column(*table_.layout))
                                   : table_.layout,
                     .sort_by = plan_.order,
                     .has_origins = origins_of(merge_.inputs).differ()});
      for (std::size_t key = 0; key < table_.layout->keys.size(); ++key) add_run_tasks(key, tasks);
    } else {
      add_moves(*merge_.inputs.front().segment, tasks);
    }
    end_task_ = tasks.size();
  }

  Replacement result(std::vector<RewriteResult>& results) const {
    std::vector<Part> parts = runs_that_stay_;
    for (std::size_t i = first_task_; i < end_task_; ++i)
      std::ranges::move(results[i].parts, std::back_inserter(parts));
    Replacement replacement(merge_.inputs);
    if (!blank_) {
      replacement.fresh = std::move(parts);
      return replacement;
    }
    auto segment = std::make_shared<Segment>(*blank_);
    segment->set_parts(std::move(parts));
    for (const RowSet& input : merge_.inputs) {
      const bool has_marks = merge_.kind == Merge::Kind::sort || !input.segment->sources.empty();
      if (plan_.as_copy && has_marks)
        std::ranges::copy(input.ids_in_source(), std::back_inserter(segment->sources));
    }
    segment->check_complete(total_rows(merge_.inputs));
    replacement.segment = std::move(segment);
    return replacement;
  }

 private:
  void begin_segment(Segment segment) {
    segment.id = node_.env.random.id<PartId>();
    segment.seats = plan_.seats;
    segment.origins = origins_of(merge_.inputs);
    blank_ = std::make_shared<Segment>(std::move(segment));
  }

  void add_moves(const Segment& before, std::vector<RewriteTask>& tasks) {
    begin_segment(
        {.layout = before.layout, .sort_by = before.sort_by, .has_origins = before.has_origins});
    for (const Part& part : before.parts) {
      if (part.kind == PartKind::guard) continue;
      const NodeId owner = plan_.seats.owner(part.key, part.box.cell[part.key]);
      if (owner == part.holder) {
        runs_that_stay_.push_back(part);
        continue;
      }
      tasks.push_back(task_for_part(
          node_, table_.commit.version, part,
          [owner](wire::RewriteParts::Builder out) { encode(owner, out.initMoveTo()); }));
    }
    add_run_tasks(0, tasks);
  }

  // Into how many groups a key's buckets are cut, so that the inputs are on each group's owner. The
  // parts of a large load span several buckets, and each of their owners would decode all of them.
  std::uint32_t groups_of(std::size_t key, const Ring& ring) const {
    const Layout& layout = *table_.layout;
    const RowSet& largest = *std::ranges::max_element(merge_.inputs, {}, &RowSet::bytes);
    const std::uint32_t side = largest.segment ? 0 : largest.fresh->box.side(layout, key);
    return side >= ring.members.size() ? side : layout.keys[key].sharding.buckets();
  }

  // A node's buckets go together, since a fresh part often has rows of several of them.
  void add_run_tasks(std::size_t key, std::vector<RewriteTask>& tasks) const {
    const Layout& layout = *table_.layout;
    const std::uint32_t count = layout.keys[key].sharding.buckets();
    const std::uint64_t bucket_bytes = total_bytes(merge_.inputs) / count + 1;
    const auto ring = node_.membership.last_known().ring;
    const auto add = [&](NodeId sorter, std::vector<Bucket> buckets) {
      tasks.push_back({{.box = Box::of_bucket(layout, key, buckets[0]), .holder = sorter},
                       bucket_bytes * buckets.size(),
                       std::bind_front(&MergeWork::ask_for_runs, this, key, buckets)});
    };
    std::map<NodeId, std::vector<Bucket>> waiting;
    const std::uint32_t groups = groups_of(key, *ring);
    for (std::uint32_t group = 0; group < groups; ++group) {
      const NodeId sorter = ring->owner(groups, static_cast<Bucket>(group)).id;
      std::vector<Bucket>& buckets = waiting[sorter];
      for (std::uint32_t b = group; b < count; b += groups) {
        buckets.push_back(static_cast<Bucket>(b));
        if (bucket_bytes * buckets.size() >= most_task_bytes)
          add(sorter, std::exchange(buckets, {}));
      }
    }
    for (auto& [sorter, buckets] : waiting) {
      if (!buckets.empty()) add(sorter, std::move(buckets));
    }
  }

  Future<RewriteResult> ask_for_runs(std::size_t key, const std::vector<Bucket>& buckets,
                                     const Member& to, AttemptId attempt) const {
    return runs_in(node_.peers.call<wire::WriteRuns>(to, [&](wire::WriteRuns::Builder out) {
      encode(attempt, out.initAttempt());
      out.setVersion(raw(table_.commit.version));
      encode(blank_, out.initSegment());
      encode_inputs(merge_.inputs, out.initInputs(merge_.inputs.size()));
      out.setKey(static_cast<std::uint8_t>(key));
      encode_numbers(buckets, out.initBuckets(buckets.size()));
      out.setOnlyGuards(merge_.kind == Merge::Kind::move);
    }));
  }

  const Node& node_;
  const CompactionPlan& plan_;
  const Snapshot& table_;
  const Merge& merge_;
  SegmentRef blank_;
  std::vector<Part> runs_that_stay_;
  std::size_t first_task_ = 0;
  std::size_t end_task_ = 0;
};

}  // namespace

Future<std::optional<Committed>> compact(const Node& node, Transaction& transaction,
                                         Committer& committer, const CompactionPlan& plan,
                                         Cancellation cancelled) {
  const Snapshot& table = *plan.table.snapshot;
  std::deque<MergeWork> work;
  std::vector<RewriteTask> tasks;
  for (const Merge& merge : plan.merges) work.emplace_back(node, plan, merge).add_tasks(tasks);
  std::vector<RewriteResult> results =
      co_await run_tasks(transaction, *table.layout, tasks, cancelled);
  std::vector<Replacement> replacements;
  replacements.reserve(work.size());
  for (const MergeWork& each : work) replacements.push_back(each.result(results));

  const Commit locked = co_await committer.lock(table.commit.table, transaction.id());
  const TableVersion last = co_await open_current(node, locked);
  Proposal proposal = transaction.propose({});
  // Nodes differ in what they know of the origins before the oldest version.
  proposal.manifest.replaces_from = std::max(
      earliest_with_these_columns(*plan.table.history, table), last.snapshot->commit.oldest);
  const bool all = propose_replacements(replacements, *last.snapshot, proposal);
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
