#pragma once

#include "runtime/engine/coordinator/transaction.hpp"

namespace hh {

// Writes all of a table's rows again in the open transaction's layout, and commits that. Appends go
// on meanwhile and are caught up with; they wait only while the last few are.
Future<Committed> reshard(const Node& node, Transaction& transaction, Committer& committer,
                          Cancellation cancelled);

}  // namespace hh
