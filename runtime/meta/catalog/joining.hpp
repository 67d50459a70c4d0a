// A node's checks before it serves anything.
#pragma once

#include "runtime/meta/catalog/node.hpp"

namespace hh {

struct Identity {
  NodeId node;
  ClusterId cluster;  // Zero until the node has first joined.
};

// Blocks. Reads the folder's identity, or makes up a node id for a new folder.
Identity prepare_data_folder(const Env& env, const DataFolder& folder);

// These block. The ring is kept so that ZooKeeper can be rebuilt; a damaged one counts as missing.
void save_identity(const Env& env, const DataFolder& folder, Identity identity);
void save_ring(const Env& env, const DataFolder& folder, const Ring& ring);
std::optional<Ring> saved_ring(const Env& env, const DataFolder& folder);

// Makes a new cluster, unless ZooKeeper has one, and gives its id. Only an operator asks for this:
// a node that did it by itself could take a ZooKeeper that has lost its data for a new one.
Future<ClusterId> found_cluster(const Env& env, Coordination& zookeeper);

// Ties a new folder to ZooKeeper's cluster. Throws
// `conflict` if ZooKeeper is empty, another cluster's, being recovered, or lacks `newest`, the last
// commit that this node has seen: going on could take committed files for leftovers.
Future<ClusterId> check_cluster(const Env& env, const DataFolder& folder, const Catalog& catalog,
                                Identity identity, std::optional<Commit> newest);

// Throws `conflict` if this node answers at another address, as it does if its folder was copied.
Future<> check_not_running(const Node& node);

}  // namespace hh
