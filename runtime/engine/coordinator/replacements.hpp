#pragma once

#include <functional>
#include <span>

#include "runtime/engine/coordinator/own_slice.hpp"

namespace hh {

using PartGroup = std::vector<const Part*>;  // Of one cell.

// Parts that a transaction has had written again. Each group stands alone, so one that another
// commit has changed meanwhile can be left out. Belongs to the coordinator actor.
class Replacements {
 public:
  using Order = std::function<void(wire::RewriteParts::Builder)>;  // Says what to do with a group.

  Replacements(const Node& node, Transaction& transaction, Order order, Cancellation cancelled)
      : node_(node),
        transaction_(transaction),
        order_(std::move(order)),
        cancelled_(std::move(cancelled)) {}

  // The arguments must outlive the call.
  Future<> rewrite(const Snapshot& table, std::span<const PartGroup> groups);
  void remove(const Part& part) { done_.push_back({{part.id}, {}}); }

  // Adds those whose old parts `table` still has, and makes the proposal follow it. Says whether
  // that was all of them.
  bool add_to(Proposal& proposal, const Snapshot& table) const;

 private:
  struct Replacement {
    std::vector<PartId> before;
    std::vector<Part> after;
  };

  Future<> attempt_groups(OwnAttempt& attempt, const Snapshot& table,
                          std::span<const PartGroup> groups, std::vector<Replacement>& results);

  const Node& node_;
  Transaction& transaction_;
  const Order order_;
  const Cancellation cancelled_;
  std::vector<Replacement> done_;
};

}  // namespace hh
