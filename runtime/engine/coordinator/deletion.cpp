#include "runtime/engine/coordinator/deletion.hpp"

#include "runtime/base/text.hpp"
#include "runtime/engine/coordinator/replacements.hpp"
#include "runtime/query/predicate.hpp"

namespace hh {
namespace {

constexpr int most_rounds_before_holding = 3;

using Touched = std::map<PartId, std::vector<Part>>;  // What is left of each part that lost rows.

Future<Touched> touched_by(Transaction& transaction, const std::vector<RewriteTask>& tasks,
                           Cancellation cancelled) {
  std::vector<RewriteResult> results =
      co_await run_tasks(transaction, *transaction.target().layout, tasks, cancelled);
  Touched touched;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    if (results[i].deleted_rows > 0) touched[tasks[i].near.id] = std::move(results[i].parts);
  }
  co_return touched;
}

// It shares the files that lost no row. Null if no row is left.
std::shared_ptr<Segment> successor(const Node& node, const Segment& before,
                                   const Touched& touched) {
  std::vector<Part> files;
  for (const Part& part : before.parts) {
    const auto found = touched.find(part.id);
    if (found == touched.end()) files.push_back(part);
    if (found != touched.end()) std::ranges::copy(found->second, std::back_inserter(files));
  }
  if (files.empty()) return nullptr;
  auto segment = std::make_shared<Segment>(before);
  segment->id = node.env.random.id<PartId>();
  segment->sources.clear();
  segment->set_parts(std::move(files));
  segment->check_complete(segment->rows());
  return segment;
}

class Deletion {
 public:
  Deletion(const Node& node, Transaction& transaction, Cancellation cancelled)
      : node_(node),
        target_(transaction.target()),
        transaction_(transaction),
        where_(Predicate::parse(target_.replace_where, target_.layout->schema)),
        cancelled_(std::move(cancelled)) {}

  // Says whether there was anything to read.
  Future<bool> catch_up_with(Commit head) {
    table_ = co_await open_current(node_, head);
    const Snapshot& snapshot = *table_.snapshot;
    if (snapshot.commit.layout_version != target_.layout_version) {
      fail(Code::conflict, "the schema or sharding of table {} changed meanwhile",
           in_quotes(target_.name.full()));
    }
    const auto say_where = [&text = target_.replace_where](wire::RewriteParts::Builder out) {
      out.setDeleteWhere({text.c_str(), text.size()});
    };
    std::vector<RowSet> suspects;
    std::vector<RewriteTask> tasks;
    for (const RowSet& set : snapshot.sets) {
      if (!seen_.insert(set.id()).second) continue;
      if (where_.is_always_true()) {
        replacements_.emplace_back(std::vector{set});
      } else if (may_match(set)) {
        suspects.push_back(set);
        for (const Part& part : set.files()) {
          if (where_.may_match(*target_.layout, part))
            tasks.push_back(task_for_part(node_, snapshot.commit.version, part, say_where));
        }
      }
    }
    const Touched touched = co_await touched_by(transaction_, tasks, cancelled_);
    for (const RowSet& set : suspects) replace(set, touched);
    co_return !suspects.empty();
  }

  void add_to(Proposal& proposal) const {
    propose_replacements(replacements_, *table_.snapshot, proposal);
  }

 private:
  // In a segment, any one key's runs can show that no row matches.
  bool may_match(const RowSet& set) const {
    const auto may = [&](const Part& part) { return where_.may_match(*target_.layout, part); };
    for (std::size_t key = 0; key < std::max<std::size_t>(target_.layout->keys.size(), 1); ++key) {
      if (std::ranges::none_of(set.parts(key), may)) return false;
    }
    return true;
  }

  void replace(const RowSet& set, const Touched& touched) {
    const auto is_touched = [&](const Part& part) { return touched.contains(part.id); };
    if (std::ranges::none_of(set.files(), is_touched)) return;
    Replacement& replacement = replacements_.emplace_back(std::vector{set});
    if (set.segment) {
      replacement.segment = successor(node_, *set.segment, touched);
    } else {
      replacement.fresh = touched.at(set.id());
    }
  }

  const Node& node_;
  const Transaction::Target& target_;
  Transaction& transaction_;
  const Predicate where_;
  const Cancellation cancelled_;
  std::vector<Replacement> replacements_;
  TableVersion table_;
  std::set<PartId> seen_;
};

}  // namespace

Future<Proposal> with_deletion(const Node& node, Transaction& transaction, Committer& committer,
                               Proposal proposal, Cancellation cancelled) {
  const TableId table = transaction.target().table;
  Deletion deletion(node, transaction, cancelled);
  for (int round = 0; round < most_rounds_before_holding; ++round) {
    const Commit head = co_await node.catalog.current(table);
    if (const bool worked = co_await deletion.catch_up_with(head); !worked) break;
  }
  const Commit last = co_await committer.lock(table, transaction.id());
  co_await deletion.catch_up_with(last);
  cancelled.check();
  deletion.add_to(proposal);
  co_return proposal;
}

Future<SegmentRef> without_sources(const Node& node, Transaction& transaction, Version version,
                                   SegmentRef segment, std::set<PartId> gone) {
  const auto say_which = [&gone](wire::RewriteParts::Builder out) {
    encode_all(gone, out.initWithoutSources(gone.size()));
  };
  std::vector<RewriteTask> tasks;
  tasks.reserve(segment->parts.size());
  for (const Part& part : segment->parts)
    tasks.push_back(task_for_part(node, version, part, say_which));
  const Touched touched = co_await touched_by(transaction, tasks, Cancellation());
  const auto rest = successor(node, *segment, touched);
  if (!rest) fail(Code::internal, "segment {} lacks rows of its sources", segment->id.hex());
  std::ranges::remove_copy_if(segment->sources, std::back_inserter(rest->sources),
                              [&](PartId id) { return gone.contains(id); });
  co_return rest;
}

}  // namespace hh
