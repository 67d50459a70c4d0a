// Carries out a compaction's merges, while other commits go on, and proposes the result.
#pragma once

#include "runtime/engine/coordinator/merge_plan.hpp"
#include "runtime/engine/coordinator/transaction.hpp"

namespace hh {

struct CompactionPlan {
  TableVersion table;
  std::vector<ColumnId> order;
  Seats seats;
  std::vector<Merge> merges;
  Version serves_from{};  // If set, the versions before this one keep their files.
  bool sets_order = false;
  bool as_copy = false;      // A replica or an untouched import stays one.
  bool all_or_none = false;  // Otherwise a merge whose inputs have changed meanwhile is left out.
};

// `plan` must outlive the call.
Future<std::optional<Committed>> compact(const Node& node, Transaction& transaction,
                                         Committer& committer, const CompactionPlan& plan,
                                         Cancellation cancelled);

}  // namespace hh
