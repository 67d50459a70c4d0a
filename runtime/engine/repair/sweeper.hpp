// Removes this node's share of what a vacuum has declared expired, and of what compactions have
// replaced.
#pragma once

#include <map>

#include "runtime/meta/catalog/node.hpp"

namespace hh {

// Of a table's versions before some bound.
struct InUse {
  Version oldest_held{};  // Or the bound. A hold also keeps the files of all later versions.
  std::set<Version> planned;
};

// A node's answer, once it knows of the version that the question names.
Packet answer_oldest_held(const Node& node, const Call<wire::OldestHeld>& call);

// Belongs to the repairer actor, and runs between the rounds of repair, so that no copy is being
// fetched meanwhile.
class Sweeper {
 public:
  // Replaced files stay for `grace`, for reads that were planned and have yet to take a hold.
  Sweeper(const Node& node, Duration grace) : node_(node), grace_(grace) {}

  // Sweeps the tables that need it. True if any did.
  Future<bool> round(const std::map<TableId, Version>& tables);

  // Gives the first version that is still here. Reads keep theirs; if `cautious`, so does a node
  // that seems to be up but does not say which it has, and replaced files get their grace.
  Future<Version> sweep(TableId table, Version newest, bool cautious);

 private:
  struct Progress {
    Version seen{};  // Nothing is left to do up to this commit.
    Version first{1};
    Version released{};  // The files that this version and earlier ones replaced are gone.
    std::set<PartId> released_later;  // So are these, which no kept plan can name.
    std::map<Version, Instant> replacements_seen;
    Instant retry_at;
  };

  Future<InUse> in_use(TableId table, Version bound, Version replaced_at, bool cautious);
  Future<> release_replaced(HistoryRef history, bool cautious);
  Future<HistoryRef> latest_history(Commit known);
  Future<Version> remove_files(Commit known);

  const Node& node_;
  const Duration grace_;
  std::map<TableId, Progress> progress_;
};

}  // namespace hh
