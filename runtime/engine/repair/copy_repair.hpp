// Brings this node's copies in line with the ring. Each node fetches what it should have and drops
// what it should not; none directs another, so any may fail at any time.
#pragma once

#include <set>

#include "runtime/engine/repair/copy_files.hpp"
#include "runtime/engine/repair/inventory.hpp"

namespace hh {

// Belongs to the repairer actor, which runs one round() at a time.
class CopyRepair {
 public:
  CopyRepair(const Node& node, CopyFiles& files) : node_(node), files_(files) {}

  // Takes stock and does some of the work; true if it got any done. Another node stands in for one
  // that has been down for `grace`.
  Future<bool> round(const std::map<TableId, Version>& tables, Duration grace);
  void look_again() { stale_ = true; }  // At the disk, in the next round.

  // Verifies a copy, and arranges to replace it if it is bad. Gives what is wrong with it.
  Future<std::optional<Error>> examine(StoredPart copy);
  bool is_damaged(PartId part) const { return damaged_.contains(part); }

  Future<std::vector<PartId>> confirm(wire::ConfirmCopies::Reader request);
  Inventory inventory() const;

 private:
  enum class Role : std::uint8_t { none, stand_in, wanted };
  struct Lack {
    StoredPart copy;
    int failures = 0;
    Instant retry_at;
  };
  struct Surveyed {
    Version version{};
    std::uint64_t bytes = 0;
  };
  using CommitKey = std::pair<TableId, Version>;

  void review_cluster(Duration grace);
  Role role_for(const StoredPart& copy) const;
  Future<> survey(TableId table, Version newest);
  Future<bool> fetch_some();
  Future<bool> fetch(PartId part);
  Future<bool> fetch_unless_vacuumed(const StoredPart& copy);
  Future<bool> drop_some(CommitKey commit);
  Future<> keep_confirmed(CommitKey commit, std::vector<StoredPart>& copies, bool verify);

  const Node& node_;
  CopyFiles& files_;

  ClusterView view_;
  std::map<NodeId, Instant> down_since_;
  std::set<NodeId> gone_;  // Down for longer than the grace period.
  bool stale_ = true;
  Instant next_survey_;
  Instant next_warning_;

  std::map<TableId, Surveyed> surveyed_;
  std::map<PartId, Lack> lacking_;
  std::map<CommitKey, std::vector<StoredPart>> surplus_;
  std::set<PartId> damaged_;
  std::set<PartId> dropping_;
};

}  // namespace hh
