// Which nodes should hold a part. A pure function of the ring, so every node agrees.
#pragma once

#include <set>
#include <vector>

#include "runtime/model/ring/ring.hpp"
#include "runtime/model/table/layout.hpp"

namespace hh {

// All members, best first: the distinct owners of the cell's buckets in key order, then the rest
// by weighted rendezvous hashing of the cell. `part` counts only where there are no keys.
std::vector<NodeId> ranked_nodes(const Ring& ring, const Layout& layout, const Cell& cell,
                                 PartId part);

// The first `replicas` of those: the holders in a settled cluster. Fewer if the ring has fewer.
std::vector<NodeId> wanted_nodes(const Ring& ring, const Layout& layout, const Cell& cell,
                                 PartId part);

// The first `replicas` that are live, so stand-ins replace wanted nodes that are down. Throws
// `unavailable` if there are too few.
std::vector<NodeId> live_holders(const Ring& ring, const Layout& layout, const Cell& cell,
                                 PartId part, const std::set<NodeId>& live);

// The live node that writes the cells of one bucket of the first key: its owner, or a stand-in.
// Where there are no keys, any number will do, and different numbers spread over the live nodes.
NodeId writer_of(const Ring& ring, const Layout& layout, Bucket first_key_bucket,
                 const std::set<NodeId>& live);

}  // namespace hh
