#include <doctest/doctest.h>

#include <filesystem>

#include "runtime/meta/catalog/committer.hpp"
#include "runtime/meta/catalog/envelope.hpp"
#include "runtime/meta/catalog/joining.hpp"
#include "runtime/meta/catalog/metadata_exchange.hpp"
#include "runtime/meta/catalog/zookeeper_layout.hpp"
#include "test/support/fake_zookeeper.hpp"
#include "test/support/scratch_folder.hpp"
#include "test/support/simulated_env.hpp"

namespace hh {
namespace {

using Fault = FakeZooKeeper::Fault;

// Three nodes' real metadata stores and committers, joined by direct calls.
class Cluster final : public Peers {
 public:
  struct Site final : Histories {
    Site(Cluster& cluster, const Member& self)
        : node{self,
               {cluster.root_.path() + "/" + self.name},
               cluster.env.get(),
               Catalog(cluster.zookeeper),
               cluster.membership_,
               cluster,
               *this},
          store(node.env, node.folder),
          committer(node) {
      node.env.disk.make_folders(node.folder.scratch());
    }
    Future<HistoryRef> load(TableId id, Version version) override {
      co_await catch_up(node, store, id, history, version);
      co_return history;
    }

    Future<std::optional<Commit>> newest_here(TableId /*table*/) override {
      co_return store.newest_commits().at(0);
    }

    Future<> start_at(TableId id, Version version) override {
      store.save_checkpoint(id, seal(history->checkpoint(version)));
      store.remove_records_before(id, version);
      history = std::make_shared<History>();
      co_return;
    }

    Node node;
    MetadataStore store;
    Committer committer;
    std::shared_ptr<History> history = std::make_shared<History>();
    bool up = true;
  };

  Cluster() {
    env.finish(Catalog(zookeeper).create_cluster(ClusterId{1, 1}));
    for (std::uint64_t i = 0; i < 3; ++i) {
      const Member member{NodeId{i, 1}, fmt::format("node{}", i)};
      env.finish(membership_.join(member));
      env.finish(membership_.announce(member.id));
      sites.push_back(std::make_unique<Site>(*this, member));
    }
    env.finish(membership_.refresh());
    env.finish(commit(0, 10, "first", Change::CREATE));
  }

  Future<Packet> send(const Member& to, Method method, Packet packet) override {
    const Site& site = *sites.at(to.id.high);
    if (!site.up) fail(Code::unavailable, "{} is down", to.name);
    if (method.id == capnp::typeId<wire::StoreMetadata>()) {
      site.store.save(table, decode(Message<wire::StoreMetadata>(packet.body).get().getMetadata()));
      co_return Call<wire::StoreMetadata>::reply();
    }
    if (method.id == capnp::typeId<wire::FetchCheckpoint>()) {
      const Call<wire::FetchCheckpoint> call{{}, Message<wire::FetchCheckpoint>(packet.body)};
      co_return serve_fetch(site.node, call);
    }
    const Call<wire::FetchMetadata> call{{}, Message<wire::FetchMetadata>(packet.body)};
    co_return serve_fetch(site.store, call);
  }

  Future<Committed> commit(std::size_t by, std::uint64_t rows, std::string id,
                           Change change = Change::APPEND) {
    last_transaction = env.id<TransactionId>();
    Proposal proposal{TableName::parse("t"),
                      change,
                      {table, last_transaction},
                      Version{1},
                      2,
                      membership_.last_known().live_members()};
    proposal.manifest.publish_id = std::move(id);
    if (amend_next) std::exchange(amend_next, nullptr)(proposal);
    proposal.manifest.added.push_back({.id = env.id<PartId>(), .rows = rows});
    if (change == Change::CREATE) {
      proposal.manifest.layout =
          std::make_shared<Layout>(Layout{{{{ColumnId{1}, "a", {}}}}, {}, 2, ColumnId{1}});
    }
    co_await sites[by]->node.catalog.open_lease(last_transaction, table, NodeId{});
    co_return co_await sites[by]->committer.commit(proposal);
  }

  TableHead head() { return *env.finish(Catalog(zookeeper).head(table)); }

  // As a node that has just started finds them.
  std::uint64_t rows_seen_by(std::size_t index) {
    Site& site = *sites[index];
    site.history = std::make_shared<History>();
    const Version version = head().current().version;
    std::uint64_t rows = 0;
    const auto snapshot = env.finish(site.load(table, version))->snapshot(version);
    for (const Part* part : snapshot->parts) rows += part->rows;
    return rows;
  }

  void set_up(bool up) {
    for (const auto& site : sites) site->up = up;
  }

  SimulatedEnv env;
  FakeZooKeeper zookeeper;
  const TableId table{7, 7};
  TransactionId last_transaction;
  std::function<void(Proposal&)> amend_next;
  std::vector<std::unique_ptr<Site>> sites;

 private:
  ScratchFolder root_;
  Membership membership_{zookeeper};
};

}  // namespace

TEST_CASE("a commit whose reply is lost is found, and counts once") {
  Cluster cluster;
  cluster.zookeeper.next_commit = Fault::lose_reply;
  const Committed committed = cluster.env.finish(cluster.commit(1, 5, "a"));
  CHECK(committed.commit.version == Version{2});
  CHECK_FALSE(committed.repeated);
  CHECK(cluster.rows_seen_by(2) == 15);
}

TEST_CASE("a commit that is reported as failed cannot land later") {
  Cluster cluster;
  cluster.zookeeper.next_commit = Fault::lose_request;
  CHECK_THROWS_WITH(cluster.env.finish(cluster.commit(1, 5, "a")),
                    doctest::Contains("nothing was committed"));
  CHECK(cluster.zookeeper.apply_now(cluster.zookeeper.lost_request) == Applied::missing);
  CHECK(cluster.rows_seen_by(0) == 10);
}

TEST_CASE("a coordinator whose session has expired cannot commit") {
  Cluster cluster;
  cluster.zookeeper.before_commit = [&] {
    return Catalog(cluster.zookeeper).revoke_lease(cluster.last_transaction);
  };
  CHECK_THROWS_WITH(cluster.env.finish(cluster.commit(1, 5, "a")),
                    doctest::Contains("lost its lease"));
  CHECK(cluster.head().current().version == Version{1});
}

TEST_CASE("a commit that is overtaken") {
  Cluster cluster;
  const auto overtake = [&](const std::string& id, Change change) {
    cluster.zookeeper.before_commit = [&cluster, id, change] {
      return all_of(std::vector{cluster.commit(2, 100, id, change)});
    };
    return cluster.env.finish(cluster.commit(1, 5, "a"));
  };
  SUBCASE("by another append lands after it, and keeps the other's record in the head") {
    CHECK(overtake("b", Change::APPEND).commit.version == Version{3});
    CHECK(cluster.head().commits.size() == 2);
    CHECK(cluster.rows_seen_by(0) == 115);
    cluster.env.finish(cluster.commit(0, 1, "c"));
    CHECK(cluster.head().commits.size() == 1);
  }
  SUBCASE("by an append whose record reached no node syncs that record too") {
    cluster.zookeeper.before_commit = [&] {
      cluster.zookeeper.before_commit = [&] {
        cluster.set_up(false);
        return cluster.zookeeper.sync();
      };
      const Promise<> over;
      cluster.commit(2, 100, "b").on_ready([&cluster, over] {
        cluster.set_up(true);
        over.set();
      });
      return over.future();
    };
    CHECK(cluster.env.finish(cluster.commit(1, 5, "a")).commit.version == Version{3});
    CHECK(cluster.sites[0]->store.entries(cluster.table, Version{1}, Version{3}).size() == 3);
  }
  SUBCASE("by its own retry adds nothing") {
    CHECK(overtake("a", Change::APPEND).repeated);
    CHECK(cluster.rows_seen_by(0) == 110);
  }
  SUBCASE("and was for the version before") {
    cluster.amend_next = [](Proposal& proposal) { proposal.terms.if_version = Version{1}; };
    SUBCASE("bears the nodes' own compaction") {
      CHECK(overtake("b", Change::COMPACT).commit.version == Version{3});
    }
    SUBCASE("is refused after an append") {
      CHECK_THROWS_WITH(overtake("b", Change::APPEND),
                        doctest::Contains("is at version 2, not at version 1"));
    }
  }
  SUBCASE("after its rows were read from the table") {
    cluster.amend_next = [&](Proposal& proposal) {
      proposal.based_on = {cluster.table, Version{1}};
    };
    SUBCASE("bears a compaction") {
      CHECK(overtake("b", Change::COMPACT).commit.version == Version{3});
    }
    SUBCASE("does not bear an append") {
      CHECK_THROWS_WITH(overtake("b", Change::APPEND), doctest::Contains("has changed since"));
    }
  }
  SUBCASE("by a drop is refused") {
    CHECK_THROWS_WITH(overtake("b", Change::DROP), doctest::Contains("dropped meanwhile"));
  }
}

TEST_CASE("a commit is not made until its manifest is on enough nodes") {
  Cluster cluster;
  cluster.sites[0]->up = cluster.sites[2]->up = false;
  CHECK_THROWS_WITH(cluster.env.finish(cluster.commit(1, 5, "a")),
                    doctest::Contains("only 1 of the 2"));
  CHECK(cluster.head().current().version == Version{1});
}

TEST_CASE("a record that reached only ZooKeeper is not acknowledged, and leaves no gap") {
  Cluster cluster;
  cluster.zookeeper.before_commit = [&] {
    cluster.set_up(false);
    return cluster.zookeeper.sync();
  };
  CHECK_THROWS_WITH(cluster.env.finish(cluster.commit(1, 5, "a")),
                    doctest::Contains("not yet safe"));
  cluster.set_up(true);
  cluster.env.finish(cluster.commit(2, 100, "b"));
  for (const auto& site : cluster.sites)
    CHECK(site->store.commit(cluster.table, Version{2}).has_value());
  CHECK(cluster.rows_seen_by(0) == 115);
}

TEST_CASE("a node fetches what it missed, or has damaged, and says so if no one has it") {
  Cluster cluster;
  cluster.sites[2]->up = false;
  for (int i = 0; i < 5; ++i) cluster.env.finish(cluster.commit(0, 1, std::to_string(i)));
  cluster.set_up(false);
  CHECK_THROWS_WITH(cluster.rows_seen_by(2), doctest::Contains("version 2 of table"));
  cluster.set_up(true);
  CHECK(cluster.rows_seen_by(2) == 15);
  std::filesystem::resize_file(
      cluster.sites[2]->node.folder.manifest(cluster.table, cluster.last_transaction), 50);
  CHECK(cluster.rows_seen_by(2) == 15);
}

TEST_CASE("a checkpoint keeps a user's id for good, and a made-up one for seven days") {
  Cluster cluster;
  const std::string made_up = made_up_id({1, 2});
  cluster.env.finish(cluster.commit(1, 10, made_up));
  const auto ids_after = [&](Duration pause) {
    cluster.env.finish(cluster.env.sleep(pause));
    const Version version = cluster.env.finish(cluster.commit(1, 1, "")).commit.version;
    cluster.rows_seen_by(1);
    const History shorter(unseal_checkpoint(seal(cluster.sites[1]->history->checkpoint(version))));
    return std::pair(shorter.find_receipt("first").has_value(),
                     shorter.find_receipt(made_up).has_value());
  };
  CHECK(ids_after(std::chrono::days(7) - std::chrono::minutes(1)) == std::pair(true, true));
  CHECK(ids_after(std::chrono::years(10)) == std::pair(true, false));
}

TEST_CASE("a commit's record goes to two nodes even if its table has one replica") {
  Cluster cluster;
  cluster.sites[0]->up = cluster.sites[2]->up = false;
  cluster.amend_next = [](Proposal& proposal) { proposal.replicas = 1; };
  CHECK_THROWS_WITH(cluster.env.finish(cluster.commit(1, 5, "a")),
                    doctest::Contains("only 1 of the 2"));
}

TEST_CASE("a node that missed vacuumed versions starts from another's checkpoint") {
  Cluster cluster;
  cluster.sites[2]->up = false;
  for (int i = 0; i < 5; ++i) cluster.env.finish(cluster.commit(0, 1, std::to_string(i)));
  for (const std::size_t site : {0, 1}) {
    CHECK(cluster.rows_seen_by(site) == 15);
    cluster.env.finish(cluster.sites[site]->start_at(cluster.table, Version{5}));
  }
  cluster.set_up(true);
  CHECK(cluster.rows_seen_by(2) == 15);
  CHECK_THROWS_WITH(cluster.sites[2]->history->snapshot(Version{4}), doctest::Contains("expired"));
  const Committed again = cluster.env.finish(cluster.commit(2, 10, "first"));
  CHECK(again.repeated);
  CHECK(again.receipt.rows == 10);
}

TEST_CASE("ZooKeeper keeps nothing of old names and purged tables, and only the last events") {
  Cluster cluster;
  const Catalog catalog(cluster.zookeeper);
  const auto count = [&](const char* folder) {
    return children_in(cluster.zookeeper.records, folder).size();
  };
  // Events that are about to leave the log, and a cluster that has had that many.
  for (std::uint64_t event = 2; event < 9; ++event) cluster.zookeeper.records[event_path(event)];
  cluster.zookeeper.records["/cluster"].data = seal_cluster({ClusterId{1, 1}, events_kept});
  const auto advance = [&](Commit commit, Change change, const char* name) {
    const ClusterRecord before = cluster.env.finish(catalog.cluster()).value();
    commit.event = before.last_event + 1;
    commit.change = change;
    commit.name = TableName::parse(name);
    cluster.env.finish(catalog.open_lease(commit.transaction, commit.table, {}));
    REQUIRE(cluster.env.finish(catalog.advance(before, {{commit}})) == Applied::yes);
    return commit;
  };
  const Commit renamed = advance(cluster.head().current(), Change::RENAME, "u");
  CHECK_FALSE(cluster.env.finish(catalog.find(TableName::parse("t"))).has_value());
  cluster.env.finish(catalog.forget_name(TableName::parse("u"), renamed));
  cluster.env.finish(catalog.forget_name(TableName::parse("t"), renamed));
  CHECK(cluster.zookeeper.records.contains(name_path(renamed.name)));
  CHECK(count("/names") == 1);

  const Commit purged = advance(renamed, Change::PURGE, "u");
  cluster.env.finish(catalog.forget_table(purged));
  CHECK(count("/tables") == 1);  // It has the last event.
  advance({.table = {8, 8}}, Change::CREATE, "v");
  cluster.env.finish(catalog.forget_table(purged));
  CHECK(count("/tables") == 1);
  CHECK(count("/names") == 1);
  CHECK(count("/events") == 8);
}

TEST_CASE("a hold keeps its version, and none is granted on one that was given up") {
  const auto holds = std::make_shared<Holds>();
  const TableId table{1, 1};
  auto hold = holds->take(table, Version{3});
  const auto of_another = holds->take(TableId{2, 2}, Version{1});
  CHECK(holds->give_up_before(table, Version{7}) == Version{3});
  CHECK(holds->take(table, Version{2}) == nullptr);
  CHECK(holds->take(table, Version{4}) != nullptr);
  hold.reset();
  CHECK(holds->give_up_before(table, Version{7}) == Version{7});
  CHECK(holds->take(table, Version{6}) == nullptr);
}

TEST_CASE("a node refuses a ZooKeeper that is empty, another's, or behind it") {
  Cluster cluster;
  const Node& node = cluster.sites[0]->node;
  const auto check = [&](ClusterId known, const std::optional<Commit>& newest) {
    return cluster.env.finish(
        check_cluster(node.env, node.folder, node.catalog, {node.self.id, known}, newest));
  };
  const auto backup = cluster.zookeeper.records;
  const Commit lost = cluster.env.finish(cluster.commit(0, 5, "a")).commit;
  CHECK(check({1, 1}, lost) == ClusterId{1, 1});
  cluster.zookeeper.records = backup;
  CHECK_THROWS_WITH(check({1, 1}, lost), doctest::Contains("old backup"));

  // Other nodes go on from the backup, so that it is no longer behind in numbers.
  Commit other = lost;
  other.transaction = {9, 9};
  cluster.env.finish(node.catalog.open_lease(other.transaction, cluster.table, {}));
  cluster.env.finish(node.catalog.advance(*cluster.env.finish(node.catalog.cluster()), {{other}}));
  CHECK_THROWS_WITH(check({1, 1}, lost), doctest::Contains("old backup"));
  CHECK_THROWS_WITH(cluster.env.finish(node.histories.load_head(other)),
                    doctest::Contains("differ on version 2"));
  CHECK_THROWS_WITH(check({2, 2}, {}), doctest::Contains("belongs to cluster"));
  cluster.zookeeper.records.clear();
  CHECK_THROWS_WITH(check({1, 1}, {}), doctest::Contains("has no cluster"));
  CHECK_THROWS_WITH(check({}, {}), doctest::Contains("--found"));
  CHECK(cluster.zookeeper.records.empty());
}

TEST_CASE("an envelope shows any damage") {
  const Bytes sealed = seal(Commit{.version = Version{3}, .name = {"p", "t"}});
  CHECK(unseal_commit(sealed).name.full() == "p.t");
  CHECK_THROWS_WITH(unseal_manifest(sealed), doctest::Contains("wrong kind"));
  for (std::size_t at = 0; at < sealed.size(); ++at) {
    std::string damaged(sealed.view());
    damaged[at] = static_cast<char>(damaged[at] ^ 0x10);
    CHECK_THROWS_WITH(unseal_commit(Bytes::copy_of(damaged)), doctest::Contains("damaged"));
    CHECK_THROWS_WITH(unseal_commit(sealed.slice(0, at)), doctest::Contains("damaged"));
  }
}

}  // namespace hh
