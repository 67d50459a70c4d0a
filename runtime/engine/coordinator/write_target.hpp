// What a publish does to its table, from the request that opens it.
#pragma once

#include "runtime/engine/coordinator/transaction.hpp"

namespace hh {

Transaction::Target target_for(const Snapshot& table, Change change);
Transaction::Target new_table_target(const Node& node, const TableName& name, Layout layout);

// Throws `conflict` if the table no longer has the layout that the client planned for.
Future<Transaction::Target> target_of_publish(const Node& node, TableName name,
                                              wire::Begin::Reader in);

// As open_current(). Throws `conflict` unless it still has the layout that `target` is based on.
Future<TableVersion> open_unaltered(const Node& node, const Transaction::Target& target,
                                    Commit head);

// For an overwrite that changes the layout or the sort order. It locks the table, and fits the
// metadata and settings that it has by then to the new columns.
Future<Proposal> with_redefinition(const Node& node, Transaction& transaction, Committer& committer,
                                   Proposal proposal);

}  // namespace hh
