// Which of a table's versions can be read, by number and by time.
#pragma once

#include "runtime/engine/change/requests.hpp"
#include "runtime/meta/access/rights.hpp"
#include "runtime/meta/catalog/node.hpp"
#include "runtime/model/types/times.hpp"

namespace hh {

void check_retained(const Commit& head, Version version);  // Throws `not_found`.

// The oldest version that `head` must keep, if versions stay for `retain_s` after their successor.
Version oldest_to_keep(const History& history, const Commit& head, std::uint64_t retain_s,
                       std::int64_t now_ms);

// The retention by which nodes expire versions themselves. An ingest can make one a second, and a
// week of those would fill every node's memory. So unless its owner has asked for longer than the
// default, a table that an ingest feeds keeps about `most_versions`.
std::uint64_t retention_in_force(const History& history, const Commit& head, std::int64_t now_ms,
                                 std::uint64_t most_versions = 100'000);

// A share shows no version from before it was made, and none with a column that has been dropped.
Version oldest_shown(const History& history, const Grant& grant);
void check_shown(const TableVersion& table, const Grant& grant);  // Throws `forbidden`.

// An earlier version, from the files that serve it now.
TableVersion as_of(const Node& node, const TableVersion& table, Version version);

// `likely` is the table that last had the name. If it still has, that saves a request to ZooKeeper.
Future<TableVersion> open_table(const Node& node, TableName name, WhichVersion which,
                                TableId likely = {});

}  // namespace hh
