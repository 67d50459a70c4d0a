// Recovery at a size that neither the simulation nor the cluster tests reach.
#include "runtime/meta/catalog/recovery.hpp"

#include <doctest/doctest.h>

#include <filesystem>

#include "runtime/meta/catalog/zookeeper_layout.hpp"
#include "test/support/fake_zookeeper.hpp"
#include "test/support/scratch_folder.hpp"
#include "test/support/simulated_env.hpp"

namespace hh {

TEST_CASE("recovery keeps the last events of a long log, fills its gaps, and lets commits go on") {
  constexpr std::uint64_t last_event = events_kept + 50;
  constexpr std::uint64_t lost_event = 51;  // The one that the next commit trims.
  const TableId table{7, 7};
  const Identity identity{{1, 1}, {2, 2}};
  const ScratchFolder scratch;
  const DataFolder folder{scratch.path()};

  SimulatedEnv env;
  Disk& disk = env.get().disk;
  disk.make_folders(folder.scratch());
  disk.make_folders(folder.commits(table));
  save_ring(env.get(), folder, Ring{}.with({identity.node, "node1"}));
  Commit commit{.table = table, .change = Change::APPEND, .name = TableName::parse("t")};
  const auto follow = [&](std::uint64_t event) {
    commit.version = next(commit.version);
    commit.event = event;
    commit.transaction = env.id<TransactionId>();
  };
  for (std::uint64_t event = 1; event <= last_event; ++event) {
    if (event == lost_event) continue;
    follow(event);
    disk.create(folder.commit(table, commit.version))->write(0, seal(commit).view());
  }

  FakeZooKeeper zookeeper;
  const Catalog catalog(zookeeper);
  for (int round = 0; round < 2; ++round) {
    CHECK(env.finish(recover_from(env.get(), folder, identity, zookeeper, {})).done);
    CHECK(children_in(zookeeper.records, "/events").size() == events_kept);
    CHECK_FALSE(unseal_commit(zookeeper.records.at(event_path(lost_event)).data).table);
    CHECK(env.finish(catalog.has_commit(commit)));
    CHECK(env.finish(catalog.require(commit.name)).commits.size() == max_head_commits);
  }

  const ClusterRecord cluster = *env.finish(catalog.cluster());
  CHECK(cluster.last_event == last_event);
  follow(last_event + 1);
  env.finish(catalog.open_lease(commit.transaction, table, identity.node));
  CHECK(env.finish(catalog.advance(cluster, {{commit}})) == Applied::yes);
}

}  // namespace hh
