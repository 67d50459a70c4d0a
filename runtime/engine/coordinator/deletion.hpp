#pragma once

#include "runtime/engine/coordinator/transaction.hpp"

namespace hh {

// Extends `proposal` to remove every row that matches the transaction's `replace_where`, also those
// that are committed meanwhile. Other commits wait only while the last few parts are looked at,
// and from then until the transaction ends.
Future<Proposal> with_deletion(const Node& node, Transaction& transaction, Committer& committer,
                               Proposal proposal, Cancellation cancelled);

}  // namespace hh
