#include "runtime/meta/catalog/joining.hpp"

#include "runtime/meta/catalog/envelope.hpp"
#include "runtime/meta/catalog/metadata_store.hpp"

namespace hh {

void save_identity(const Env& env, const DataFolder& folder, Identity identity) {
  env.disk.make_folders(folder.scratch());
  write_whole(env, folder, folder.identity(), seal<schema::Identity>([&](auto out) {
                encode(identity.node, out.initNode());
                encode(identity.cluster, out.initCluster());
              }));
  env.disk.sync_folder(folder.root);
  env.disk.sync_folder(folder.root + "/..");
}

Identity prepare_data_folder(const Env& env, const DataFolder& folder) {
  refuse_newer_files(env.disk, folder);
  const auto envelope = read_whole(env.disk, folder.identity());
  if (!envelope) {
    if (!env.disk.list(folder.tables()).empty()) {
      fail(Code::conflict, "{} has tables but no identity; restore it, or use an empty data folder",
           folder.root);
    }
    return {env.random.id<NodeId>(), {}};
  }
  // The folder itself stays, as a full disk might not let it be made again.
  for (const std::string& name : env.disk.list(folder.scratch()))
    env.disk.remove(folder.scratch() + "/" + name);
  env.disk.make_folders(folder.scratch());
  try {
    const auto stored = unseal<schema::Identity>(*envelope);
    return {decode_id<NodeId>(stored.get().getNode()),
            decode_id<ClusterId>(stored.get().getCluster())};
  } catch (const Error& error) {
    throw error.within(folder.identity());
  }
}

void save_ring(const Env& env, const DataFolder& folder, const Ring& ring) {
  write_whole(env, folder, folder.ring(), seal(ring));
  env.disk.sync_folder(folder.root);
}

std::optional<Ring> saved_ring(const Env& env, const DataFolder& folder) {
  return read_unless_damaged(env.disk, folder.ring(), unseal_ring);
}

Future<ClusterId> found_cluster(const Env& env, Coordination& zookeeper) {
  const Catalog catalog(zookeeper);
  co_await catalog.create_cluster(env.random.id<ClusterId>());
  const auto cluster = co_await catalog.cluster();
  if (!cluster) {
    fail(Code::conflict,
         "zookeeper-root holds records, but no cluster; empty it, or choose another");
  }
  co_return cluster->id;
}

Future<ClusterId> check_cluster(const Env& env, const DataFolder& folder, const Catalog& catalog,
                                Identity identity, std::optional<Commit> newest) {
  const auto cluster = co_await catalog.cluster();
  constexpr std::string_view remedy = "check the zookeeper and zookeeper-root settings";
  if (!cluster && !identity.cluster) {
    fail(Code::conflict,
         "ZooKeeper has no cluster; {}. To make a new one, run `hh-actor-node --found` once. If "
         "there was one and its data is lost, {}",
         remedy, recovery_remedy);
  }
  if (!cluster) {
    fail(Code::conflict,
         "ZooKeeper has no cluster, but {} belongs to one; {}. If its data is lost, {}",
         folder.root, remedy, recovery_remedy);
  }
  if (identity.cluster && identity.cluster != cluster->id) {
    fail(Code::conflict,
         "ZooKeeper has cluster {}, but {} belongs to cluster {}; {}. Nothing was deleted",
         cluster->id.hex(), folder.root, identity.cluster.hex(), remedy);
  }
  if (const bool recovering = co_await catalog.is_being_recovered(); recovering) {
    fail(Code::conflict,
         "ZooKeeper is being rebuilt from the nodes; finish that with `hh recover`, or with "
         "`hh-actor-node --recover`, which names the nodes that it still needs");
  }
  if (newest) {
    if (const bool known = co_await catalog.has_commit(*newest); !known) {
      fail(Code::conflict,
           "ZooKeeper lacks version {} of {}, which this node has, so its data is from an old "
           "backup; {}",
           raw(newest->version), newest->name.full(), recovery_remedy);
    }
  }
  if (!identity.cluster) {
    identity.cluster = cluster->id;
    co_await run_on(env.writing, [&] { save_identity(env, folder, identity); });
  }
  co_return cluster->id;
}

Future<> check_not_running(const Node& node) {
  const ClusterView view = co_await node.membership.refresh();
  if (!view.live.contains(node.self.id)) co_return;
  const Member& listed = view.ring->member(node.self.id);
  if (listed.address == node.self.address) co_return;
  const auto ping = node.peers.call<wire::Ping>(listed, [](auto) {});
  if (const auto error = co_await failure_of(ping); !error) {
    fail(Code::conflict,
         "{} is already running at {}; a new node needs its own name and an empty data folder, not "
         "a copy",
         listed.name, listed.address);
  }
}

}  // namespace hh
