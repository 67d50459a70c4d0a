// Tables' names, heads and leases in ZooKeeper. docs/internals/formats.md lists the records.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "runtime/meta/catalog/records.hpp"
#include "runtime/net/zookeeper/coordination.hpp"

namespace hh {

struct ClusterRecord {
  ClusterId id;
  std::uint64_t last_event = 0;
  std::int32_t revision = 0;
  std::uint64_t directory_revision = 0;
  // The newest that any commit has used. A node too old for it cannot read this record, so it
  // does not start.
  std::uint32_t format = 1;
};

struct TableHead {
  std::vector<Commit> commits;  // Those not yet known to be synced on nodes; never empty.
  TransactionId locked_by;      // While it has its lease, other commits wait for it.

  const Commit& current() const { return commits.back(); }
};

// What a name's record points to. That table may since have been dropped, renamed or forgotten.
struct NameRecord {
  bool exists = false;
  std::optional<TableHead> table;
};

struct EventPage {
  std::vector<Commit> events;
  std::uint64_t next = 0;  // The last that was looked at.
  std::uint64_t last = 0;  // The cluster's.
  bool trimmed = false;    // The log does not go on from where it was asked to.
};

constexpr bool takes_name(Change change) {
  return change == Change::CREATE || change == Change::RENAME || change == Change::UNDROP ||
         change == Change::IMPORT;
}

// Holds no state, so any actor may use it. Every read sees all that had been committed before it.
class Catalog {
 public:
  explicit Catalog(Coordination& zookeeper) : zookeeper_(zookeeper) {}

  Future<std::optional<ClusterRecord>> cluster() const;
  // Does nothing if there is one. `also` is applied with it.
  Future<> create_cluster(ClusterId id, std::vector<Write> also = {}) const;
  Future<bool> is_being_recovered() const;

  Future<std::optional<TableHead>> find(TableName name) const;
  Future<TableId> id_of(TableName name) const;  // Zero if there is no such table.
  Future<NameRecord> last_named(TableName name) const;
  Future<TableHead> require(TableName name) const;             // Throws `not_found`.
  Future<std::optional<TableHead>> head(TableId table) const;  // Also of a dropped table.
  Future<Commit> current(TableId table) const;  // The same. Throws `conflict` if there is none.
  Future<std::vector<Commit>> tables(bool with_dropped = false) const;
  // Whether it is in the event log; or, if it is older than the log, not ahead of its table.
  Future<bool> has_commit(Commit commit) const;

  // Nothing if it is not in the log, or recovery could not find it.
  Future<std::optional<Commit>> event(std::uint64_t number) const;
  Future<EventPage> events(std::uint64_t after, std::uint64_t limit) const;

  Future<> open_lease(TransactionId transaction, TableId table, NodeId coordinator,
                      std::uint64_t epoch = 0, bool compacts = false) const;
  Future<bool> is_being_compacted(TableId table) const;
  Future<bool> has_lease_before(std::uint64_t epoch) const;
  Future<bool> has_lease(TransactionId transaction) const;
  Future<std::set<TransactionId>> leases() const;
  Future<> revoke_lease(TransactionId transaction) const;

  // The commit itself: gives up the lease of head.current(), stores the head and logs the event.
  // `raced` if any table has changed since `cluster` was read; `missing` if the lease is gone.
  Future<Applied> advance(const ClusterRecord& cluster, const TableHead& head,
                          bool reuses_name = false) const;

  // Stores the head's `locked_by`. `raced` as for advance().
  Future<Applied> lock(const ClusterRecord& cluster, const TableHead& head) const;

  // These remove what no longer matters, and do nothing if they lose a race. The table's commits
  // must be synced on the nodes.
  Future<> forget_name(TableName name, Commit renamed) const;
  Future<> forget_table(Commit purged) const;

  Coordination& zookeeper() const { return zookeeper_; }

 private:
  Future<std::optional<Record>> get_latest(const std::string& path) const;
  Future<std::optional<TableHead>> read_head(TableId table) const;

  Coordination& zookeeper_;
};

}  // namespace hh
