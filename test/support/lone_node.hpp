// A node with a real catalog and disk, whose peers are all down and which has no table.
#pragma once

#include "runtime/meta/catalog/node.hpp"
#include "test/support/fake_zookeeper.hpp"
#include "test/support/scratch_folder.hpp"
#include "test/support/simulated_env.hpp"

namespace hh {

struct LoneNode : Peers, Histories {
  LoneNode() {
    env.get().disk.make_folders(node.folder.scratch());
    env.finish(node.catalog.create_cluster(ClusterId{1, 1}));
    env.finish(membership.join(node.self));
  }

  Future<Packet> send(const Member& to, Method /*method*/, Packet /*packet*/) override {
    const Promise<Packet> reply;
    reply.fail({Code::unavailable, to.name + " is down"});
    return reply.future();
  }
  Future<HistoryRef> load(TableId /*table*/, Version /*version*/) override {
    fail(Code::not_found, "there is no table");
  }
  Future<std::optional<Commit>> newest_here(TableId /*table*/) override { co_return std::nullopt; }
  Future<> start_at(TableId /*table*/, Version /*version*/) override {
    fail(Code::not_found, "there is no table");
  }

  ScratchFolder root;
  SimulatedEnv env;
  FakeZooKeeper zookeeper;
  Membership membership{zookeeper};
  Node node{{NodeId{1, 2}, "node1"},
            {root.path()},
            env.get(),
            Catalog(zookeeper),
            membership,
            *this,
            *this};
};

}  // namespace hh
