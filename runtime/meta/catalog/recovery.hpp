// Rebuilds ZooKeeper's records, lost or put back to a backup, from the nodes' data folders. Each
// stopped node in turn merges in what it knows. It only reads the folder.
#pragma once

#include "runtime/meta/catalog/joining.hpp"

namespace hh {

struct RecoveryProgress {
  bool done = false;  // The nodes can start.
  std::vector<std::string>
      waiting_for;  // Nodes' names; none are known until one has told its ring.
  std::vector<std::string> without;
  std::vector<std::string> unreadable;  // This node's commit records that no other has made up for.
  std::size_t tables = 0;
};

// `without` names nodes whose folders are lost, in place of any named before. Throws `unavailable`
// if trying again may help, and `conflict`, having merged nothing, if the folder and ZooKeeper tell
// different histories.
Future<RecoveryProgress> recover_from(const Env& env, DataFolder folder, Identity identity,
                                      Coordination& zookeeper, std::vector<std::string> without);

}  // namespace hh
