// Which nodes should hold a part. A pure function of the ring, so every node agrees.
#pragma once

#include <set>
#include <vector>

#include "runtime/model/ring/ring.hpp"
#include "runtime/model/table/segment.hpp"

namespace hh {

// The node that reads and sorts a box's rows for one key. Zero if the box spans too many buckets.
NodeId box_owner(const Ring& ring, const Layout& layout, const Box& box, std::size_t key);

// All members, best first. The owners of the buckets in the part's box lead, and the rest follow by
// weighted rendezvous hashing. A node whose zone has had its turn waits for the other zones.
std::vector<NodeId> ranked_nodes(const Ring& ring, const Layout& layout, const Part& part);

// The holders in a settled cluster: the first `replicas` of those, or fewer if the ring has fewer.
//
// A run or a guard has only its own `holder`, since its rows are in other files too. While that
// node is away it gets `replicas` copies, which is enough whatever rows those nodes have already.
std::vector<NodeId> wanted_nodes(const Ring& ring, const Layout& layout, const Part& part);

// The same among `live`, so stand-ins replace wanted nodes that are down. There may be too few.
std::vector<NodeId> wanted_among(const Ring& ring, const Layout& layout, const Part& part,
                                 const std::set<NodeId>& live);

// Whether these nodes are enough for the part's rows to have all their copies.
bool has_enough_copies(const Layout& layout, const Part& part, const std::vector<NodeId>& holders);

// Where a segment that is written now goes. Empty with one key: its runs are ordinary parts.
Seats seats_in(const Ring& ring, const Layout& layout);

// The live node that writes the cells of one bucket of the first key: its owner, or a stand-in.
// Where there are no keys, any number will do, and different numbers spread over the live nodes.
NodeId writer_of(const Ring& ring, const Layout& layout, Bucket first_key_bucket,
                 const std::set<NodeId>& live);

}  // namespace hh
