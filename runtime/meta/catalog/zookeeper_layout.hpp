// Where ZooKeeper keeps the catalog, and in what form. docs/internals/formats.md lists the records.
#pragma once

#include "runtime/meta/catalog/catalog.hpp"

namespace hh {

constexpr std::uint64_t events_kept = 10000;
constexpr std::size_t max_head_commits = 128;

std::string name_path(const TableName& name);
std::string head_path(TableId table);
std::string lease_path(TransactionId transaction);
std::string event_path(std::uint64_t event);

Bytes seal_cluster(const ClusterRecord& cluster);
Bytes seal_head(const TableHead& head);
Bytes seal_name_entry(TableId table);

// Rewriting the cluster record also makes a commit that is on its way look again.
Write unless_changed(const ClusterRecord& cluster);

// By path. One that goes meanwhile is left out.
Future<std::map<std::string, Bytes>> read_children(Coordination& zookeeper, std::string parent);

[[noreturn]] void
fail_records_gone();  // For a record that every cluster has. Throws `unavailable`.

}  // namespace hh
