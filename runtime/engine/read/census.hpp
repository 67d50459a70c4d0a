// What the nodes really hold, against what they should.
#pragma once

#include <map>

#include "runtime/meta/catalog/node.hpp"
#include "runtime/model/ring/movement.hpp"

namespace hh {

struct NodeHoldings {
  std::string folder;
  std::map<PartId, std::uint64_t> copies;  // With their sizes.
  std::uint64_t fetched_bytes = 0;

  bool holds(const Part& part) const;
};

struct Census {
  ClusterView view;
  std::map<NodeId, NodeHoldings> nodes;  // Those that answered.

  std::vector<NodeId> holders(const Part& part) const;
  bool can_read(const RowSet& set) const;  // False if some of its rows may be on none of them.
};

struct CopyFaults {
  std::uint64_t under_replicated = 0;  // Parts with too few copies on nodes that are up.
  std::uint64_t misplaced = 0;         // Parts with a copy on a node that should not have one.
  Movement movement;
};

NodeHoldings list_holdings(const Node& node, TableId table);  // Blocks. Zero: every table.
Future<Census> take_census(const Node& node, TableId table);
// Over the parts of every version that `head` retains.
void count_faults(const Census& census, const History& history, const Commit& head,
                  CopyFaults& faults);
// Every member is up and staying, and no part is under-replicated or misplaced.
bool is_healthy(const Census& census, const CopyFaults& faults);

}  // namespace hh
