#pragma once

#include "runtime/base/memory_budget.hpp"
#include "runtime/meta/access/known_access.hpp"
#include "runtime/meta/catalog/catalog.hpp"
#include "runtime/meta/catalog/cluster_clock.hpp"
#include "runtime/meta/catalog/contact.hpp"
#include "runtime/meta/catalog/copy_notes.hpp"
#include "runtime/meta/catalog/counters.hpp"
#include "runtime/meta/catalog/data_folder.hpp"
#include "runtime/meta/catalog/history.hpp"
#include "runtime/meta/catalog/holds.hpp"
#include "runtime/meta/catalog/membership.hpp"
#include "runtime/net/wire/peers.hpp"

namespace hh {

using HistoryRef = std::shared_ptr<const History>;

// One version of a table. It keeps its parts' descriptions alive, and their files if it has a hold.
struct TableVersion {
  HistoryRef history;
  std::shared_ptr<const Snapshot> snapshot;
  Holds::Hold hold;

  AnnotationsRef annotations() const { return history->annotations(snapshot->commit.version); }
};

// Where a node's actors get tables' metadata. Thread-safe.
class Histories {
 public:
  virtual ~Histories() = default;
  // The table's history, reaching at least `version`.
  virtual Future<HistoryRef> load(TableId table, Version version) = 0;
  // The newest commit on this node's disk: the table's, or the cluster's if the id is zero.
  virtual Future<std::optional<Commit>> newest_here(TableId table) = 0;
  // Puts a durable checkpoint in the place of the versions before `version`.
  virtual Future<> start_at(TableId table, Version version) = 0;

  // The history that leads to ZooKeeper's `head`. Throws `corrupt` if this node has another, and
  // `unavailable` if the version has been replaced and vacuumed since it was read.
  Future<HistoryRef> load_head(Commit head);
};

// What all logic on one node shares. Everything in it is thread-safe and outlives the actors.
struct Node {
  Member self;
  DataFolder folder;
  const Env& env;
  Catalog catalog;
  Membership& membership;
  Peers& peers;
  Histories& histories;
  MemoryBudget memory{env.clock, 2 * gib, gib};
  std::shared_ptr<CopyNotes> notes = std::make_shared<CopyNotes>();
  std::shared_ptr<Counters> counters = std::make_shared<Counters>();
  std::shared_ptr<Holds> holds = std::make_shared<Holds>();
  std::shared_ptr<KnownAccess> access = std::make_shared<KnownAccess>();
  std::shared_ptr<Contact> contact = std::make_shared<Contact>();
  std::shared_ptr<ClusterClock> time = std::make_shared<ClusterClock>(env.clock);
};

// The table's current version, with a hold. `seen` is a head of it that has just been read.
Future<TableVersion> open_current(const Node& node, Commit seen);

// The table that a given name stands for: one that is stored under exactly that name, and otherwise
// the name's clean form. A dropped one counts, or a repeated drop would hit the one it looked like.
Future<TableName> resolve_name(const Node& node, TableName given);

}  // namespace hh
