#include "runtime/engine/coordinator/merge_work.hpp"

#include "runtime/model/ring/placement.hpp"
#include "runtime/model/table/codec.hpp"

namespace hh {
namespace {

// A task with more than this is cut, so that a failure repeats less.
constexpr std::uint64_t most_task_bytes = gib;

Future<RewriteResult> runs_in(Future<Answer<wire::WriteRuns>> call) {
  const auto answer = co_await call;
  co_return RewriteResult{decode_all(answer.get().getParts())};
}

}  // namespace

void MergeWork::add(RewriteTask task, std::vector<RewriteTask>& tasks) {
  pieces_.emplace_back(tasks.size());
  tasks.push_back(std::move(task));
}

void MergeWork::add_tasks(std::vector<RewriteTask>& tasks) {
  add_past_tasks(tasks);
  if (total_rows(merge_.inputs) == 0) return;
  if (merge_.kind == Merge::Kind::fresh) {
    const bool has_keys = !table_.layout->keys.empty();
    add(task_for_merge(node_, table_, merge_.inputs,
                       has_keys ? std::vector<ColumnId>{} : plan_.order),
        tasks);
  } else if (merge_.kind == Merge::Kind::sort) {
    begin_segment({.layout = plan_.as_copy
                                 ? std::make_shared<Layout>(with_source_column(*table_.layout))
                                 : table_.layout,
                   .sort_by = plan_.order,
                   .has_origins = origins_of(merge_.inputs).differ()});
    for (std::size_t key = 0; key < table_.layout->keys.size(); ++key)
      add_run_tasks(key, [](Bucket) { return true; }, tasks);
  } else {
    add_refit(merge_.inputs.front(), tasks);
  }
}

Manifest MergeWork::result(std::vector<RewriteResult>& results) const {
  Manifest made;
  for (const std::size_t task : past_tasks_) {
    std::ranges::move(results[task].parts, std::back_inserter(made.past));
    std::ranges::move(results[task].marks, std::back_inserter(made.marks));
  }
  for (const auto& piece : pieces_) {
    if (const auto* task = std::get_if<std::size_t>(&piece)) {
      std::ranges::move(results[*task].parts, std::back_inserter(made.added));
    } else {
      made.added.push_back(std::get<Part>(piece));
    }
  }
  if (!blank_) return made;
  auto segment = std::make_shared<Segment>(*blank_);
  segment->set_parts(std::exchange(made.added, {}));
  for (const RowSet& input : merge_.inputs) {
    if (plan_.as_copy && (merge_.kind == Merge::Kind::sort || input.knows_sources()))
      std::ranges::copy(input.ids_in_source(), std::back_inserter(segment->sources));
  }
  segment->check_complete(total_rows(merge_.inputs));
  made.segments.push_back(std::move(segment));
  return made;
}

void MergeWork::begin_segment(Segment segment) {
  segment.id = node_.env.random.id<PartId>();
  segment.seats = plan_.seats;
  segment.origins = origins_of(merge_.inputs);
  blank_ = std::make_shared<Segment>(std::move(segment));
}

void MergeWork::add_refit(const RowSet& input, std::vector<RewriteTask>& tasks) {
  const Segment& before = *input.segment;
  begin_segment(
      {.layout = before.layout, .sort_by = before.sort_by, .has_origins = before.has_origins});
  const bool is_seated = !plan_.seats.nodes.empty();
  const bool moves = before.seats != plan_.seats;
  const auto needs_new_guards = [&](Bucket bucket) {
    const auto is_marked = [&](const Part& part) { return input.mark_of(part) != nullptr; };
    return moves || std::ranges::any_of(before.run(0, bucket), is_marked);
  };
  for (const Part& part : before.parts) {
    const Bucket bucket = part.box.cell[part.key];
    const NodeId owner = is_seated ? plan_.seats.owner(part.key, bucket) : NodeId{};
    const bool is_marked = input.mark_of(part) != nullptr;
    if (part.kind == PartKind::guard) {
      if (!needs_new_guards(bucket)) pieces_.emplace_back(part);
    } else if (!is_marked && owner == part.holder) {
      pieces_.emplace_back(part);
    } else {
      const auto say_what = [owner, is_marked](wire::RewriteParts::Builder out) {
        encode(owner, is_marked ? out.initWithoutMarked() : out.initMoveTo());
      };
      add(task_for_part(node_, table_.commit.version, part, say_what), tasks);
    }
  }
  if (is_seated) add_run_tasks(0, needs_new_guards, tasks);
}

// One for each node that has marked parts, so that the past parts are few.
void MergeWork::add_past_tasks(std::vector<RewriteTask>& tasks) {
  const auto ring = node_.membership.last_known().ring;
  std::map<NodeId, std::vector<const Part*>> by_holder;
  for (const RowSet& input : merge_.inputs) {
    for (const Part& part : input.parts()) {
      const Mark* mark = input.mark_of(part);
      if (mark != nullptr && mark->version > past_from_)
        by_holder[wanted_nodes(*ring, *table_.layout, part).front()].push_back(&part);
    }
  }
  for (const auto& [holder, parts] : by_holder) {
    past_tasks_.push_back(tasks.size());
    tasks.push_back(
        task_for_past_rows(node_, table_.commit.version, merge_.inputs, parts, past_from_));
  }
}

// Into how many groups a key's buckets are cut, so that the inputs are on each group's owner. The
// parts of a large load span several buckets, and each of their owners would decode all of them.
std::uint32_t MergeWork::groups_of(std::size_t key, const Ring& ring) const {
  const Layout& layout = *table_.layout;
  const RowSet& largest = *std::ranges::max_element(merge_.inputs, {}, &RowSet::bytes);
  const std::uint32_t side = largest.segment ? 0 : largest.fresh->box.side(layout, key);
  return side >= ring.members.size() ? side : layout.keys[key].sharding.buckets();
}

// A node's buckets go together, since a fresh part often has rows of several of them.
void MergeWork::add_run_tasks(std::size_t key, const std::function<bool(Bucket)>& is_wanted,
                              std::vector<RewriteTask>& tasks) {
  const Layout& layout = *table_.layout;
  const std::uint32_t count = layout.keys[key].sharding.buckets();
  const std::uint64_t bucket_bytes = total_bytes(merge_.inputs) / count + 1;
  const auto ring = node_.membership.last_known().ring;
  const auto add_task = [&](NodeId sorter, std::vector<Bucket> buckets) {
    add({{.box = Box::of_bucket(layout, key, buckets[0]), .holder = sorter},
         bucket_bytes * buckets.size(),
         std::bind_front(&MergeWork::ask_for_runs, this, key, buckets)},
        tasks);
  };
  std::map<NodeId, std::vector<Bucket>> waiting;
  const std::uint32_t groups = groups_of(key, *ring);
  for (std::uint32_t group = 0; group < groups; ++group) {
    const NodeId sorter = ring->owner(groups, static_cast<Bucket>(group)).id;
    std::vector<Bucket>& buckets = waiting[sorter];
    for (std::uint32_t b = group; b < count; b += groups) {
      if (is_wanted(static_cast<Bucket>(b))) buckets.push_back(static_cast<Bucket>(b));
      if (bucket_bytes * buckets.size() >= most_task_bytes)
        add_task(sorter, std::exchange(buckets, {}));
    }
  }
  for (auto& [sorter, buckets] : waiting) {
    if (!buckets.empty()) add_task(sorter, std::move(buckets));
  }
}

Future<RewriteResult> MergeWork::ask_for_runs(std::size_t key, const std::vector<Bucket>& buckets,
                                              const Member& to, AttemptId attempt) const {
  return runs_in(node_.peers.call<wire::WriteRuns>(to, [&](wire::WriteRuns::Builder out) {
    encode(attempt, out.initAttempt());
    out.setVersion(raw(table_.commit.version));
    encode(blank_, out.initSegment());
    encode_inputs(merge_.inputs, out.initInputs(merge_.inputs.size()));
    out.setKey(static_cast<std::uint8_t>(key));
    encode_numbers(buckets, out.initBuckets(buckets.size()));
    out.setOnlyGuards(merge_.kind == Merge::Kind::refit);
  }));
}

}  // namespace hh
