// Removes this node's share of what a vacuum has declared expired.
#pragma once

#include <map>

#include "runtime/meta/catalog/node.hpp"

namespace hh {

// Belongs to the repairer actor, and runs between the rounds of repair, so that no copy is being
// fetched meanwhile.
class Sweeper {
 public:
  explicit Sweeper(const Node& node) : node_(node) {}

  // Sweeps the tables that need it. True if any did.
  Future<bool> round(const std::map<TableId, Version>& tables);

  // Gives the first version that is still here. Reads keep theirs; if `cautious`, so does a node
  // that seems to be up but does not say which it has.
  Future<Version> sweep(TableId table, Version newest, bool cautious);

 private:
  struct Progress {
    Version seen{};  // Nothing is left to do up to this commit.
    Version first{1};
    Instant retry_at;
  };

  Future<Version> oldest_held(TableId table, Version expired, bool cautious);
  Future<Version> remove_files(Commit known);

  const Node& node_;
  std::map<TableId, Progress> progress_;
};

}  // namespace hh
