// What hh-actor-node does to ZooKeeper in place of running a node.
#pragma once

#include "apps/node/process/settings.hpp"

namespace hh {

// --found: makes a new cluster, unless there is one.
void run_founding(const NodeSettings& settings);

// --recover: merges the data folder's records into ZooKeeper, and says what is next.
// True if ZooKeeper is then rebuilt.
bool run_recovery(const NodeSettings& settings);

}  // namespace hh
