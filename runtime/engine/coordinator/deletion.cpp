#include "runtime/engine/coordinator/deletion.hpp"

#include "runtime/base/text.hpp"
#include "runtime/engine/coordinator/replacements.hpp"
#include "runtime/query/predicate.hpp"

namespace hh {
namespace {

constexpr int most_rounds_before_holding = 3;

class Deletion {
 public:
  Deletion(const Node& node, Transaction& transaction, Cancellation cancelled)
      : node_(node),
        target_(transaction.target()),
        where_(Predicate::parse(target_.replace_where, target_.layout->schema)),
        replacements_(
            node, transaction,
            [&text = target_.replace_where](wire::RewriteParts::Builder out) {
              out.setDeleteWhere({text.c_str(), text.size()});
            },
            std::move(cancelled)) {}

  // Says whether there was anything to read.
  Future<bool> catch_up_with(Commit head) {
    table_ = co_await open_current(node_, head);
    const Snapshot& snapshot = *table_.snapshot;
    if (snapshot.commit.layout_version != target_.layout_version) {
      fail(Code::conflict, "the schema or sharding of table {} changed meanwhile",
           in_quotes(target_.name.full()));
    }
    std::vector<PartGroup> suspects;
    for (const Part* part : snapshot.parts) {
      if (!where_.may_match(*target_.layout, *part) || !seen_.insert(part->id).second) continue;
      if (where_.is_always_true()) {
        replacements_.remove(*part);
      } else {
        suspects.push_back({part});
      }
    }
    co_await replacements_.rewrite(snapshot, suspects);
    co_return !suspects.empty();
  }

  void add_to(Proposal& proposal) const { replacements_.add_to(proposal, *table_.snapshot); }

 private:
  const Node& node_;
  const Transaction::Target& target_;
  const Predicate where_;
  Replacements replacements_;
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

}  // namespace hh
