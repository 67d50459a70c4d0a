// A write of rows that the node has in its own memory, as an ingest has.
#pragma once

#include "runtime/engine/coordinator/transaction.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

// One commit. With a primary key, the rows replace others, and the later of two wins.
struct WriteRows {
  using Reply = Commit;
  Transaction::Target target;
  std::vector<Batch> rows;
  std::vector<Batch> removals;  // Their primary keys leave the table before `rows` come.
  StreamPositions positions;
  std::function<Future<>()> precondition;  // As in a Proposal.
  bool ignores_quota = false;
};

Future<std::optional<Committed>> write_own_rows(const Node& node, Transaction& transaction,
                                                Committer& committer, const WriteRows& request);

}  // namespace hh
