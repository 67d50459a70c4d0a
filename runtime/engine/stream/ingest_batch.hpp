// What an ingest writes for the records of one commit.
#pragma once

#include "runtime/engine/coordinator/own_rows.hpp"
#include "runtime/input/records/record_reader.hpp"

namespace hh {

// Fills in the rows and the removals, so that they do what the records would do one by one.
void add_net_changes(const ParsedRecords& records, const Layout& layout, WriteRows& write);

// A write to the table of rejects, which it makes if there is none. Its primary key lets the same
// records be rejected again after a failure. Throws `conflict` if that table has other columns.
Future<Transaction::Target> rejects_target(const Node& node, TableName name);
Batch rejects_rows(const std::vector<RejectedRecord>& rejected, const std::string& topic,
                   const Schema& schema);

}  // namespace hh
