#include "runtime/engine/coordinator/deletion.hpp"

#include "runtime/base/text.hpp"
#include "runtime/engine/coordinator/row_search.hpp"
#include "runtime/engine/coordinator/write_target.hpp"
#include "runtime/query/predicate.hpp"

namespace hh {
namespace {

constexpr int most_rounds_before_holding = 3;

class Deletion {
 public:
  Deletion(const Node& node, const Transaction::Target& target, Cancellation cancelled)
      : node_(node),
        target_(target),
        where_(Predicate::parse(target_.replace_where, target_.layout->schema)),
        cancelled_(std::move(cancelled)) {}

  // Says whether there was anything to read.
  Future<bool> catch_up_with(Commit head) {
    table_ = co_await open_unaltered(node_, target_, head);
    std::vector<RowSet> suspects;
    RowSearch::Parts parts;
    for (const RowSet& set : table_.snapshot->sets) {
      if (is_searched(set)) continue;
      searched_[set.id()] = {set.marks};
      if (where_.is_always_true() || !may_match(set)) continue;
      suspects.push_back(set);
      for (const Part& part : set.files()) {
        if (part.kind != PartKind::guard && where_.may_match(*target_.layout, part))
          parts.push_back(&part);
      }
    }
    const RowSearch search(node_, target_, table_.snapshot->commit.version, cancelled_);
    const RowSearch::Found found = co_await search.matching(parts, target_.replace_where);
    for (const RowSet& set : suspects) searched_.at(set.id()).matches = marks_in(set, found.marks);
    co_return !suspects.empty();
  }

  void add_to(Proposal& proposal) const {
    proposal.follows = table_.snapshot->commit.version;
    for (const RowSet& set : table_.snapshot->sets) {
      const std::vector<Mark>& matches = searched_.at(set.id()).matches;
      if (set.rows() == 0) continue;
      if (where_.is_always_true() || marked_rows(matches) == set.rows()) {
        proposal.manifest.removed.push_back(set.id());
      } else {
        std::ranges::copy(matches, std::back_inserter(proposal.manifest.marks));
      }
    }
  }

 private:
  struct Searched {
    std::shared_ptr<const SetMarks> marks_then;
    std::vector<Mark> matches;
  };

  bool is_searched(const RowSet& set) const {
    const auto found = searched_.find(set.id());
    return found != searched_.end() && set.has_marks(found->second.marks_then);
  }

  // In a segment, any one key's runs can show that no row matches.
  bool may_match(const RowSet& set) const {
    const auto may = [&](const Part& part) { return where_.may_match(*target_.layout, part); };
    for (std::size_t key = 0; key < std::max<std::size_t>(target_.layout->keys.size(), 1); ++key) {
      if (std::ranges::none_of(set.parts(key), may)) return false;
    }
    return true;
  }

  const Node& node_;
  const Transaction::Target& target_;
  const Predicate where_;
  const Cancellation cancelled_;
  TableVersion table_;
  std::map<PartId, Searched> searched_;
};

}  // namespace

Future<Proposal> with_deletion(const Node& node, Transaction& transaction, Committer& committer,
                               Proposal proposal, Cancellation cancelled) {
  const TableId table = transaction.target().table;
  co_await node.membership.require_upgraded_nodes("deleting rows");
  Deletion deletion(node, transaction.target(), cancelled);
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

}  // namespace hh
