#pragma once

#include "runtime/engine/change/table_changes.hpp"
#include "test/support/small_cluster.hpp"

namespace hh {

// One node with a table `t`, whose parts have no files.
struct ChangedTable : SmallCluster {
  explicit ChangedTable(std::uint64_t seed = 1) : SmallCluster(1, seed) {}

  // Of one part. The publish id is the part's.
  PartId publish(Change change = Change::APPEND) {
    Proposal proposal = propose(table, change);
    const auto id = env.id<PartId>();
    proposal.manifest.added.push_back({id, proposal.manifest.transaction, {}, 1});
    proposal.manifest.publish_id = id.hex();
    commit(proposal);
    return id;
  }

  Changed apply(const std::string& name, const TableChange& change,
                std::optional<Version> if_version = {}) {
    return env.finish(changes.apply(TableName::parse(name), change, {{"", if_version}}));
  }

  const TableId table = commit(propose_table("t")).table;
  Coordinator coordinator{sites[0].node, std::chrono::minutes(1)};
  TableChanges changes{sites[0].node, coordinator};
};

// What a reader or a repeated publish can tell of a version.
struct TableContents {
  static TableContents of(const TableVersion& table) {
    TableContents contents;
    for (const Part* part : table.snapshot->parts) contents.parts.insert(part->id_in_images());
    for (const auto& receipt : table.history->receipts(table.snapshot->commit.version))
      contents.publish_ids.insert(receipt.first);
    for (const Column& column : table.snapshot->layout->schema.columns)
      contents.columns.emplace(raw(column.id), column.name);
    return contents;
  }
  bool operator==(const TableContents&) const = default;

  std::multiset<PartId> parts;
  std::set<std::string> publish_ids;
  std::map<int, std::string> columns;
};

}  // namespace hh
