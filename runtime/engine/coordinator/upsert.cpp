#include "runtime/engine/coordinator/upsert.hpp"

#include <arrow/record_batch.h>

#include <cmath>

#include "runtime/engine/coordinator/row_search.hpp"
#include "runtime/engine/coordinator/write_target.hpp"
#include "runtime/engine/read/row_finder.hpp"
#include "runtime/model/table/codec.hpp"
#include "runtime/model/types/take_rows.hpp"

namespace hh {
namespace {

// A node holds a task's new rows in memory: their keys, or all of them if they are removals from a
// table with no primary key.
constexpr std::uint64_t most_task_rows = 400'000;
constexpr std::uint64_t most_task_bytes_of_whole_rows = 8 * mib;  // As they are stored.

class Upsert {
 public:
  // `sets` are those of `version` that stay.
  Upsert(const Node& node, const Transaction& transaction, const Manifest& manifest,
         const std::vector<Part>& removals, std::vector<RowSet> sets, Version version)
      : slices_(transaction.slices_of_parts()),
        layout_(*transaction.target().layout),
        key_(layout_.identifying_key()),
        manifest_(manifest),
        removals_(removals),
        sets_(std::move(sets)),
        search_(node, transaction.target(), version) {}

  Future<std::vector<Mark>> find_marks() const {
    const std::vector<RowSearch::Task> tasks = plan_tasks();
    std::vector<Mark> marks;
    for (std::span rest(tasks); !rest.empty();) {
      const std::span some = rest.first(std::min(rest.size(), search_.tasks_at_once() / 3));
      rest = rest.subspan(some.size());
      RowSearch::Found found = co_await search_.run(some);
      if (!found.rows.empty()) {
        RowSearch::Found more =
            co_await search_.equal_to(in_other_runs(found.rows), manifest_.marks);
        std::ranges::move(more.marks, std::back_inserter(marks));
      }
      std::ranges::move(found.marks, std::back_inserter(marks));
    }
    co_return marks;
  }

 private:
  using Buckets = std::vector<Bucket>;

  std::span<const Part> written() const {
    return layout_.primary_key.empty() ? std::span<const Part>() : std::span(manifest_.added);
  }

  std::uint64_t rows_in(const Part& part, Bucket bucket) const {
    return layout_.keys.empty() ? part.rows : part.rows_in(layout_, key_, bucket);
  }

  // As a fraction of what one task can take.
  double load_of(Bucket bucket) const {
    double load = 0;
    for (const std::span<const Part> parts : {written(), std::span(removals_)}) {
      for (const Part& part : parts) {
        const auto rows = static_cast<double>(rows_in(part, bucket));
        const double bytes =
            rows * static_cast<double>(part.bytes) / static_cast<double>(part.rows);
        load += std::max(rows / most_task_rows,
                         layout_.primary_key.empty() ? bytes / most_task_bytes_of_whole_rows : 0);
      }
    }
    return load;
  }

  void add_parts_with(const Buckets& buckets, std::span<const Part> parts,
                      RowSearch::Parts& out) const {
    for (const Part& part : parts) {
      if (std::ranges::any_of(buckets, [&](Bucket bucket) { return rows_in(part, bucket) > 0; }))
        out.push_back(&part);
    }
  }

  void fill(const Buckets& buckets, std::uint32_t share, std::uint32_t shares,
            wire::FindRows::Builder out) const {
    RowSearch::Parts committed;
    for (const RowSet& set : sets_) add_parts_with(buckets, set.parts(key_), committed);
    RowSearch::name_parts(committed, manifest_.marks, out);

    RowSearch::Parts added;
    add_parts_with(buckets, written(), added);
    RowSearch::describe_parts(added, out.initWritten(added.size()));
    auto outdated = out.initOutdated();
    auto theirs = outdated.initSlices(added.size());
    for (unsigned i = 0; i < theirs.size(); ++i) theirs.set(i, slices_.at(added[i]->id));

    RowSearch::Parts removed;
    add_parts_with(buckets, removals_, removed);
    RowSearch::describe_parts(removed, outdated.initRemovals(removed.size()));
    encode_numbers(buckets, outdated.initBuckets(buckets.size()));
    outdated.setShare(share);
    outdated.setShares(shares);
  }

  // Each bucket goes to its owner, together with its other buckets as far as they fit.
  std::vector<RowSearch::Task> plan_tasks() const {
    std::multimap<std::size_t, RowSearch::Task> by_turn;  // So that the nodes work side by side.
    std::map<NodeId, std::size_t> turns;
    const auto add = [&](NodeId owner, const Buckets& buckets, double load) {
      const auto shares = static_cast<std::uint32_t>(std::ceil(load));
      for (std::uint32_t share = 0; share < shares; ++share) {
        by_turn.emplace(
            turns[owner]++,
            RowSearch::Task{owner, std::bind_front(&Upsert::fill, this, buckets, share, shares)});
      }
    };
    std::map<NodeId, std::pair<Buckets, double>> filling;
    const bool has_keys = !layout_.keys.empty();
    for (std::uint32_t b = 0; b < (has_keys ? layout_.keys[key_].sharding.buckets() : 1); ++b) {
      const auto bucket = static_cast<Bucket>(b);
      const double more = load_of(bucket);
      if (more == 0) continue;
      const NodeId owner =
          search_.holder_of({.box = has_keys ? Box::of_bucket(layout_, key_, bucket) : Box()});
      auto& [buckets, load] = filling[owner];
      if (load + more > 1) add(owner, std::exchange(buckets, {}), std::exchange(load, 0));
      buckets.push_back(bucket);
      load += more;
    }
    for (const auto& [owner, rest] : filling) add(owner, rest.first, rest.second);
    std::vector<RowSearch::Task> tasks;
    tasks.reserve(by_turn.size());
    for (auto& [turn, task] : by_turn) tasks.push_back(std::move(task));
    return tasks;
  }

  // A row is looked for only in the segment in which the identifying key's run has it. Searching
  // every segment would take longer the more there are.
  std::vector<RowSearch::Place> in_other_runs(const std::vector<Batch>& found) const {
    const Batch all = unwrap(arrow::ConcatenateRecordBatches(found));
    std::map<std::int64_t, std::vector<std::uint32_t>> by_tag;
    for (std::uint32_t row = 0; const std::int64_t tag : last_numbers(*all))
      by_tag[tag].push_back(row++);
    std::vector<RowSearch::Place> places;
    for (const RowSet& set : sets_) {
      RowSearch::Place place;
      for (const Part& part : set.files()) {
        if (part.kind != PartKind::sorted) continue;
        if (part.key != key_) {
          place.parts.push_back(&part);
        } else if (const auto its = by_tag.find(tag_of(part)); its != by_tag.end()) {
          place.rows.push_back(as_identities(layout_, take_rows(all, its->second),
                                             std::vector<std::int64_t>(its->second.size())));
        }
      }
      if (!place.rows.empty()) places.push_back(std::move(place));
    }
    return places;
  }

  const std::map<PartId, std::uint32_t> slices_;
  const Layout& layout_;
  const std::size_t key_;
  const Manifest& manifest_;
  const std::vector<Part>& removals_;
  const std::vector<RowSet> sets_;
  const RowSearch search_;
};

// A new part whose rows have all lost is left out. An old one stays, even so: a compaction that is
// under way can take its marks over, and could not do without it.
void propose_marks(const std::vector<Mark>& marks, const std::vector<RowSet>& sets,
                   bool has_removals, Proposal& proposal) {
  Manifest& manifest = proposal.manifest;
  const std::size_t before = manifest.marks.size();
  for (const RowSet& set : sets)
    std::ranges::move(marks_in(set, marks), std::back_inserter(manifest.marks));
  if (proposal.change == Change::APPEND && manifest.marks.size() > before)
    proposal.change = has_removals && manifest.added.empty() ? Change::DELETE : Change::REPLACE;

  std::erase_if(manifest.added, [&](const Part& part) {
    std::vector<Mark> own = marks_in({&part}, marks);
    if (marked_rows(own) == part.rows) return true;
    std::ranges::move(own, std::back_inserter(manifest.marks));
    return false;
  });
}

}  // namespace

Future<Proposal> with_upsert(const Node& node, Transaction& transaction, Committer& committer,
                             Proposal proposal, std::vector<Part> removals) {
  TableVersion table;
  std::vector<RowSet> sets;
  if (proposal.change != Change::CREATE && proposal.change != Change::OVERWRITE) {
    const Commit last = co_await committer.lock(transaction.target().table, transaction.id());
    table = co_await open_unaltered(node, transaction.target(), last);
    proposal.follows = table.snapshot->commit.version;
    // The commit then finds that it is a repeat or a conflict, and the rows may well be gone.
    const bool is_stale = proposal.based_on && proposal.based_on->version <
                                                   table.snapshot->commit.last_change_of_content();
    if (is_stale || table.history->find_receipt(proposal.manifest.publish_id)) co_return proposal;
    sets = table.snapshot->sets;
    const std::set<PartId> removed(proposal.manifest.removed.begin(),
                                   proposal.manifest.removed.end());
    std::erase_if(sets,
                  [&](const RowSet& set) { return set.rows() == 0 || removed.contains(set.id()); });
  }
  const Upsert upsert(node, transaction, proposal.manifest, removals, sets,
                      proposal.follows.value_or(Version{}));
  const std::vector<Mark> marks = co_await upsert.find_marks();
  co_await run_on(node.env.compute,
                  [&] { propose_marks(marks, sets, !removals.empty(), proposal); });
  co_return proposal;
}

}  // namespace hh
