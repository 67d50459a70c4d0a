#pragma once

#include "runtime/catalog/catalog.hpp"
#include "runtime/catalog/data_folder.hpp"
#include "runtime/catalog/history.hpp"
#include "runtime/catalog/membership.hpp"
#include "runtime/wire/peers.hpp"

namespace hh {

using HistoryRef = std::shared_ptr<const History>;

// Where a node's actors get tables' metadata. Thread-safe.
class Histories {
 public:
  virtual ~Histories() = default;
  // The table's history, reaching at least `version`.
  virtual Future<HistoryRef> load(TableId table, Version version) = 0;
};

// What all logic on one node shares. Everything in it is thread-safe and outlives the actors.
struct Node {
  Member self;
  DataFolder folder;
  const Env& env;
  Catalog catalog;
  Membership& membership;
  Peers& peers;
  Histories& histories;
};

}  // namespace hh
