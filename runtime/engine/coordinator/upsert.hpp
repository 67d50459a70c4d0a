// The last step of a write that replaces rows by their primary key, or removes given rows.
#pragma once

#include "runtime/engine/coordinator/transaction.hpp"

namespace hh {

// Extends `proposal` to mark the table's rows that equal one in `removals`, and all but the winner
// of the rows that share a primary key. Other commits wait from now until the transaction ends.
Future<Proposal> with_upsert(const Node& node, Transaction& transaction, Committer& committer,
                             Proposal proposal, std::vector<Part> removals);

}  // namespace hh
