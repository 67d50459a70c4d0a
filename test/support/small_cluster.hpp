// Nodes with real catalogs, disks and committers, joined by direct calls.
#pragma once

#include <spdlog/spdlog.h>

#include "runtime/meta/catalog/committer.hpp"
#include "runtime/meta/catalog/metadata_exchange.hpp"
#include "runtime/meta/catalog/witnesses.hpp"
#include "test/support/fake_zookeeper.hpp"
#include "test/support/scratch_folder.hpp"
#include "test/support/simulated_env.hpp"
#include "test/support/unsynced_disk.hpp"

namespace hh {

class SmallCluster : public Peers {
 public:
  struct Site final : Histories {
    Site(SmallCluster& cluster, const Member& self)
        : membership(cluster.zookeeper),
          node{self,    {root.path()}, cluster.env.get(), Catalog(cluster.zookeeper), membership,
               cluster, *this} {
      node.env.disk.make_folders(node.folder.scratch());
    }

    Future<HistoryRef> load(TableId table, Version version) override {
      auto& history = known.try_emplace(table, std::make_shared<History>()).first->second;
      co_await catch_up(node, store, table, history, version);
      co_return history;
    }
    Future<std::optional<Commit>> newest_here(TableId /*table*/) override {
      fail(Code::internal, "nothing here asks for the newest commit");
    }
    Future<> start_at(TableId table, Version version) override {
      store.save_checkpoint(table, seal(known.at(table)->checkpoint(version)));
      known.erase(table);
      co_return;
    }

    ScratchFolder root;
    Membership membership;
    Node node;
    MetadataStore store{node.env, node.folder};
    std::map<TableId, std::shared_ptr<History>> known;
    bool answers = true;
  };

  explicit SmallCluster(std::size_t nodes, std::uint64_t seed = 1)
      : env(seed, std::make_unique<UnsyncedDisk>()) {
    spdlog::set_level(spdlog::level::off);
    env.finish(Catalog(zookeeper).create_cluster(ClusterId{1, 1}));
    for (std::size_t i = 0; i < nodes; ++i) {
      const Member self{NodeId{i, 1}, fmt::format("node{}", i)};
      env.finish(sites.emplace_back(*this, self).membership.join(self));
    }
    for (std::size_t i = 0; i < nodes; ++i) set_up(i, true);
  }

  Future<Packet> send(const Member& to, Method method, Packet packet) override {
    const Site& site = sites.at(to.id.high);
    if (!site.answers) fail(Code::unavailable, "{} is down", to.name);
    if (const auto call = as<wire::StoreMetadata>(method, packet)) {
      site.store.save(decode_id<TableId>(call->get().getTable()),
                      decode(call->get().getMetadata()));
      co_return call->reply();
    }
    if (const auto call = as<wire::FetchMetadata>(method, packet))
      co_return serve_fetch(site.store, *call);
    if (const auto call = as<wire::FetchCheckpoint>(method, packet))
      co_return serve_fetch(site.node, *call);
    if (const auto call = as<wire::Ping>(method, packet))
      co_return call->reply([&](auto out) { answer_ping(site.node, call->get(), out); });
    const auto served = serve(to.id.high, method, packet);
    co_return co_await served;
  }

  // Every node hears of it.
  void set_up(std::size_t index, bool up) {
    Site& site = sites[index];
    site.answers = up;
    zookeeper.records.erase("/live/" + site.node.self.id.hex());
    if (up) env.finish(site.membership.announce(site.node.self.id));
    for (Site& each : sites) env.finish(each.membership.refresh());
  }

  // With its lease open. For a new table, of one column `a`.
  Proposal propose_table(const std::string& name, std::uint32_t replicas = 1) {
    Proposal proposal = propose(env.id<TableId>(), TableName::parse(name), Change::CREATE);
    const auto layout = std::make_shared<Layout>(Layout{.replicas = replicas});
    layout->add_column("a", {Kind::int64});
    proposal.manifest.layout = layout;
    return proposal;
  }
  Proposal propose(TableId table, Change change) {
    const Commit last = current(table);
    Proposal proposal = propose(table, last.name, change);
    proposal.layout_version = last.layout_version;
    proposal.manifest.removes_all = change == Change::OVERWRITE;
    return proposal;
  }
  Commit commit(Proposal proposal) {
    proposal.nodes = sites[0].membership.last_known().live_members();
    Committer committer(sites[0].node);
    return env.finish(committer.commit(std::move(proposal))).commit;
  }

  Commit current(TableId table) { return env.finish(Catalog(zookeeper).current(table)); }
  TableVersion open(TableId table) {
    return env.finish(open_current(sites[0].node, current(table)));
  }
  std::size_t below(std::size_t limit) { return env.next() % limit; }
  void wait(Duration time) { env.finish(env.sleep(time)); }

  SimulatedEnv env;
  FakeZooKeeper zookeeper;
  std::deque<Site> sites;

 protected:
  template <class Request>
  static std::optional<Call<Request>> as(Method method, const Packet& packet) {
    if (method.id != capnp::typeId<Request>()) return std::nullopt;
    return Call<Request>{{}, Message<Request>(packet.body)};
  }

  // For the requests that are not the catalog's.
  virtual Future<Packet> serve(std::size_t /*index*/, Method /*method*/, const Packet& /*packet*/) {
    fail(Code::internal, "nothing here serves this request");
  }

 private:
  Proposal propose(TableId table, TableName name, Change change) {
    const auto transaction = env.id<TransactionId>();
    env.finish(Catalog(zookeeper).open_lease(transaction, table, {}));
    return {.name = std::move(name), .change = change, .manifest = {table, transaction}};
  }
};

}  // namespace hh
