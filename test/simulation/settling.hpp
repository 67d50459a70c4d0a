#pragma once

#include "test/simulation/clients.hpp"

namespace hh::sim {

// Waits for the cluster to mend itself, and describes it for test/cluster/checker.py: whether a
// node calls it healthy, and for each file, which nodes should have it and what each one has.
Future<nlohmann::json> settle(Cluster& cluster, TableName table);

}  // namespace hh::sim
