// Rebuilds ZooKeeper's records, lost or put back to a backup, from the nodes' data folders. Each
// stopped node in turn merges in what it knows. It only reads the folder.
#pragma once

#include "runtime/catalog/joining.hpp"

namespace hh {

struct RecoveryProgress {
  std::vector<std::string> waiting_for;  // Nodes' names. With none left, the nodes can start.
  std::size_t tables = 0;
};

// `without` names nodes whose folders are lost. Throws `unavailable` if trying again may help, and
// `conflict`, having merged nothing, if the folder and ZooKeeper tell different histories.
Future<RecoveryProgress> recover_from(const Env& env, DataFolder folder, Identity identity,
                                      Coordination& zookeeper, std::vector<std::string> without);

}  // namespace hh
