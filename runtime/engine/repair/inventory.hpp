#pragma once

#include <map>
#include <string>

#include "runtime/base/ids.hpp"

namespace hh {

// What a node gossips about its copies; schema/wire.capnp explains the fields.
struct Inventory {
  std::uint64_t epoch = 0;
  std::uint64_t bytes = 0;
  std::uint64_t lacking_parts = 0;
};

std::string encode(const Inventory& inventory);
Inventory decode_inventory(const std::string& encoded);

// What a node has heard by gossip. It may be behind.
struct ClusterNews {
  std::map<TableId, Version> tables;
  std::map<NodeId, Inventory> inventories;
};

}  // namespace hh
