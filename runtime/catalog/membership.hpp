// The ring and who is alive, as ZooKeeper has them.
#pragma once

#include <memory>
#include <mutex>
#include <set>

#include "runtime/coordination/coordination.hpp"
#include "runtime/ring/ring.hpp"

namespace hh {

struct ClusterView {
  std::shared_ptr<const Ring> ring = std::make_shared<Ring>();
  std::set<NodeId> live;

  std::vector<Member> live_members() const;
};

// Any actor may use it.
class Membership {
 public:
  explicit Membership(Coordination& zookeeper) : zookeeper_(zookeeper) {}

  Future<> join(Member self);      // Enters the ring, or updates its entry there.
  Future<> announce(NodeId self);  // Marks the node as live for the current session.

  Future<ClusterView> refresh();
  ClusterView last_known() const;  // For work that must go on while ZooKeeper is away.

 private:
  Coordination& zookeeper_;
  mutable std::mutex mutex_;
  ClusterView view_;
  std::uint32_t ring_crc_ = 0;
};

}  // namespace hh
