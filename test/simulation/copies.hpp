#pragma once

#include "test/simulation/cluster.hpp"

namespace hh::sim {

// Again and again, looks at every disk at one instant, and fails unless each row of the current
// version is in that version's files on as many machines as the table has replicas. It decodes the
// files, and trusts nothing that the nodes say of where rows are.
Future<> keep_counting_copies(Cluster& cluster, TableName table, Instant until);

}  // namespace hh::sim
