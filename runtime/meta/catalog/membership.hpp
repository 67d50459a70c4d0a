// The ring and who is alive, as ZooKeeper has them.
#pragma once

#include <memory>
#include <mutex>
#include <set>

#include "runtime/model/ring/ring.hpp"
#include "runtime/net/zookeeper/coordination.hpp"

namespace hh {

// Ends each error about a ZooKeeper that lacks what a node knows.
constexpr std::string_view recovery_remedy =
    "nothing was deleted; to rebuild it from the nodes, stop them all and run `hh recover`, or "
    "`hh-actor-node --recover` on each machine";

struct ClusterView {
  std::shared_ptr<const Ring> ring = std::make_shared<Ring>();
  std::set<NodeId> live;

  std::vector<Member> live_members() const;  // Without the leavers.
  std::vector<Member> live_nodes() const;    // With them.
  // The live member that is to do some work which any could do. Nodes may differ on it for a
  // moment, so the work must bear being done twice. Zero if none is live.
  NodeId responsible_for(std::uint64_t work) const;
};

// Any actor may use it.
class Membership {
 public:
  explicit Membership(Coordination& zookeeper) : zookeeper_(zookeeper) {}

  Future<> join(Member self);  // Enters the ring, or updates its entry there.
  // Stores `edit`'s result, and calls it again if the ring has changed meanwhile.
  Future<> change(std::function<Ring(const Ring&)> edit);
  Future<> announce(NodeId self);  // Marks the node as live for the current session.

  // For what a node of 0.1.0 would misread, or drop when it writes the record again. Throws
  // `unavailable` while one is up, and says that `what` has to wait.
  Future<> require_upgraded_nodes(std::string what);

  // The view never goes back to an earlier ring. Throws `conflict` if ZooKeeper has.
  Future<ClusterView> refresh();
  void learn(Ring ring);           // From another node.
  ClusterView last_known() const;  // For work that must go on while ZooKeeper is away.

 private:
  Coordination& zookeeper_;
  mutable std::mutex mutex_;
  ClusterView view_;
};

}  // namespace hh
