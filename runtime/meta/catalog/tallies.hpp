// Counts that all nodes share and that expire, such as a project's CPU time this month.
//
// They change too often to be in the directory, and matter too little to be on the nodes' disks.
// So they are in ZooKeeper alone, in a fixed number of records.
#pragma once

#include "runtime/meta/catalog/node.hpp"

namespace hh {

struct Tally {
  std::uint64_t count = 0;
  std::int64_t ends_ms = 0;  // From then on, the count is 0 again.
};

Future<std::vector<std::uint64_t>> read_tallies(const Node& node, std::vector<std::string> keys);

// Stores `edit`'s result, and calls it again if another node has come first. It may throw.
Future<> update_tally(const Node& node, std::string key, std::function<void(Tally&)> edit);

}  // namespace hh
