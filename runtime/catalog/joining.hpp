// A node's checks before it serves anything.
#pragma once

#include "runtime/catalog/catalog.hpp"
#include "runtime/catalog/data_folder.hpp"

namespace hh {

struct Identity {
  NodeId node;
  ClusterId cluster;  // Zero until the node has first joined.
};

// Blocks. Reads the folder's identity, or makes up a node id for a new folder.
Identity prepare_data_folder(const Env& env, const DataFolder& folder);

// Founds the cluster if ZooKeeper and the folder are both new, and ties the folder to it. Throws
// `conflict` if ZooKeeper is empty, another cluster's, or older than `last_event`, the newest
// commit that this node has seen: going on could take committed files for leftovers.
Future<ClusterId> check_cluster(const Env& env, const DataFolder& folder, const Catalog& catalog,
                                Identity identity, std::uint64_t last_event);

}  // namespace hh
