// Deleting what a transaction wrote and did not commit. Deleting needs proof.
#pragma once

#include <map>
#include <set>

#include "runtime/meta/catalog/node.hpp"

namespace hh {

// False while the transaction has its lease. Without it, the transaction can never commit, so
// whatever the table's history lacks by then is garbage, and is removed.
Future<bool> settle(const Node& node, TableId table, TransactionId transaction);

// Removes the files of an ended transaction that `history` does not need, and says if any parts
// went. The history must reach its commit, or a head read after its end. Blocks.
bool remove_unneeded(const Node& node, const History& history, TableId table,
                     TransactionId transaction);

// The transactions that have parts or a manifest here. Blocks.
std::set<TransactionId> transactions_here(const Node& node, TableId table);

// Those that no commit record or checkpoint here accounts for. Blocks.
std::map<TransactionId, TableId> transactions_in_doubt(const Node& node);

// Whether every member answers, and none has seen a commit that ZooKeeper lacks. A node that was
// down cannot tell by itself that ZooKeeper has been put back to a backup.
Future<bool> zookeeper_is_current(const Node& node);

}  // namespace hh
