#pragma once

#include "runtime/engine/coordinator/transaction.hpp"

namespace hh {

// Commits the rows and columns of `then`, an earlier version that the caller holds. Its files are
// used as they are, except those into which a compaction has merged later rows. Nothing if the
// table is like that already.
Future<std::optional<Committed>> roll_back(const Node& node, Transaction& transaction,
                                           Committer& committer, TableVersion then,
                                           Cancellation cancelled);

}  // namespace hh
