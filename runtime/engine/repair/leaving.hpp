// Taking a node out of the cluster.
#pragma once

#include "runtime/meta/catalog/node.hpp"

namespace hh {

// Hands the node's buckets to the others, who then fetch its parts. Throws `conflict` if too few
// nodes would be left for some table's replicas.
Future<> begin_leaving(const Node& node, std::string name);

// Forgets the leavers, if the members hold all parts and metadata without them, and no open
// transaction can have put a copy on one.
Future<> try_to_forget_leavers(const Node& node);

}  // namespace hh
