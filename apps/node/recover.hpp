#pragma once

#include "apps/node/settings.hpp"

namespace hh {

// hh-actor-node --recover: merges the data folder's records into ZooKeeper, and says what is next.
// True if ZooKeeper is then rebuilt.
bool run_recovery(const NodeSettings& settings);

}  // namespace hh
