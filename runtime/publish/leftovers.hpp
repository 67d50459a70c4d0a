// Deleting what a transaction wrote and did not commit. Deleting needs proof.
#pragma once

#include <map>

#include "runtime/catalog/node.hpp"

namespace hh {

// False while the transaction has its lease. Without it, the transaction can never commit, so
// whatever the table's history lacks by then is garbage, and is removed.
Future<bool> settle(const Node& node, TableId table, TransactionId transaction);

// Removes what a committed transaction's other attempts wrote. Blocks.
void remove_losing_parts(const Node& node, const Manifest& manifest);

// The transactions that have files here, but no commit record. Blocks.
std::map<TransactionId, TableId> transactions_in_doubt(const Node& node);

// Whether every member answers, and none has seen a commit that ZooKeeper lacks. A node that was
// down cannot tell by itself that ZooKeeper has been put back to a backup.
Future<bool> zookeeper_is_current(const Node& node);

}  // namespace hh
