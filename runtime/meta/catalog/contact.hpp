// When this node last made sure that it knows the cluster's current state.
#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "runtime/base/clock.hpp"
#include "runtime/base/ids.hpp"

namespace hh {

// How long a node goes by its directory after it last asked ZooKeeper. A change that fails to reach
// a node waits this long before it is acknowledged, so requests need not ask ZooKeeper themselves.
constexpr Duration directory_lease{3000};

// Thread-safe.
class Contact {
 public:
  // It had all of ZooKeeper's changes from before `asked`, and those nodes were up.
  void confirm(Instant asked, std::set<NodeId> live);
  // ZooKeeper is away, but the other nodes knew of no newer permissions.
  void confirm_by_peers(Instant asked);

  // It has answered `other` while out of touch, which may let that node commit without it.
  void note_witnessed(NodeId other);

  bool is_in_touch(Instant now) const;      // Within the lease.
  bool may_finish_work(Instant now) const;  // Its permissions will do for what has begun.
  std::set<NodeId> companions() const;      // Those up when it was last in touch, if it ever was.

  // Set before the node serves: the names of nodes that the operator says not to wait for.
  std::set<std::string> given_up;

 private:
  mutable std::mutex mutex_;
  Instant confirmed_ = Instant::min();
  Instant confirmed_by_peers_ = Instant::min();
  std::set<NodeId> companions_;
};

}  // namespace hh
