// Keeps tables' manifests and commit records: it stores what a commit pushes, fetches what a reader
// needs, and compares digests with one random peer a second to learn what it has missed.
#include <spdlog/spdlog.h>

#include "actors/caf_actor.hpp"
#include "actors/protocols.hpp"
#include "runtime/base/semaphore.hpp"
#include "runtime/meta/catalog/metadata_exchange.hpp"
#include "runtime/meta/catalog/witnesses.hpp"
#include "runtime/net/wire/gossip.hpp"

namespace hh {
namespace {

constexpr Duration gossip_interval{1000};

class GossiperState {
 public:
  explicit GossiperState(const Node& node)
      : node_(node), store_(node.env, node.folder), facts_(node.env.random) {}

  Future<> run() {
    co_await list_commits();
    while (true) {
      co_await node_.env.clock.sleep(gossip_interval);
      const auto round = gossip();
      if (const auto error = co_await failure_of(round)) spdlog::debug("gossip: {}", error->what());
    }
  }

  Future<HistoryRef> handle(LoadHistory request) { return load(request.table, request.version); }

  // Readers keep the history that they have, so the shorter one is a new object.
  Future<> handle(StartHistoryAt request) {
    co_await load(request.table, request.version);
    const auto table = tables_.at(request.table);
    const auto turn = co_await table->loading.acquire();
    const HistoryRef whole = table->history;
    if (whole->first() >= request.version) co_return;
    auto shorter = co_await run_on(node_.env.writing, [&] {
      const Checkpoint checkpoint = whole->checkpoint(request.version);
      store_.save_checkpoint(request.table, seal(checkpoint));
      auto history = std::make_shared<History>(checkpoint);
      for (Version v = next(request.version); v <= whole->newest(); v = next(v)) {
        history->append(whole->entry(v));
      }
      return history;
    });
    table->history = std::move(shorter);
  }

  Future<std::optional<Commit>> handle(NewestCommit request) {
    co_await listed();
    if (!request.table) co_return last_;
    const auto found = newest_.find(request.table);
    if (found == newest_.end()) co_return std::nullopt;
    co_return found->second;
  }

  Future<Packet> handle(Call<wire::Ping> call) {
    co_await listed();
    co_return call.reply([&](auto out) { answer_ping(node_, call.get(), out); });
  }

  Future<Packet> handle(Call<wire::StoreMetadata> call) {
    const auto table = decode_id<TableId>(call.get().getTable());
    const auto commits = co_await run_on(
        node_.env.writing, [&] { return store_.save(table, decode(call.get().getMetadata())); });
    for (const Commit& commit : commits) {
      // The digests would not show versions that this node has missed before this one.
      const Version known = newest_.contains(table) ? newest_.at(table).version : Version{};
      if (commit.version > next(known)) gaps_.insert(table);
      note(commit);
    }
    co_return call.reply();
  }

  Future<Packet> handle(Call<wire::FetchMetadata> call) {
    co_return co_await run_on(node_.env.reading, [&] { return serve_fetch(store_, call); });
  }

  Future<Packet> handle(Call<wire::FetchCheckpoint> call) {
    co_return co_await run_on(node_.env.reading, [&] { return serve_fetch(node_, call); });
  }

  Future<Packet> handle(Call<wire::Gossip> call) {
    co_return call.reply([&](auto out) { facts_.answer(call.get().getNews(), out.initNews()); });
  }

  Future<Packet> handle(Call<wire::FetchRing> call) {
    const ClusterView view = node_.membership.last_known();
    co_return call.reply([&](auto out) { encode(*view.ring, out.initRing()); });
  }

  Future<ClusterNews> handle(ShareInventory request) {
    co_await listed();
    if (request.mine)
      facts_.state(FactTopic::INVENTORY, subject_of(node_.self.id), encode(*request.mine));
    ClusterNews news;
    for (const auto& [table, commit] : newest_) news.tables[table] = commit.version;
    for (const Fact& fact : facts_.about(FactTopic::INVENTORY)) {
      news.inventories[{fact.subject.high, fact.subject.low}] = decode_inventory(fact.value);
    }
    co_return news;
  }

 private:
  struct Table {
    std::shared_ptr<History> history = std::make_shared<History>();
    Semaphore loading{1};
  };

  // While the disk fails, so do the requests that wait for this. The promise is the coroutine's
  // own, so that a crash fails them too.
  Future<> list_commits() {
    for (Promise<> promise = std::exchange(first_listing_, {});;) {
      const auto listing = run_on(node_.env.reading, [this] { return store_.newest_commits(); });
      const auto error = co_await failure_of(listing);
      if (!error) {
        for (const Commit& commit : listing.take()) note(commit);
        co_return promise.set();
      }
      std::exchange(promise, {}).fail(*error);
      listed_ = promise.future();
      co_await node_.env.clock.sleep(gossip_interval);
    }
  }
  Future<> listed() const { return listed_; }

  void note(const Commit& commit) {
    if (!last_ || commit.event > last_->event) last_ = commit;
    node_.counters->last_event = last_->event;
    node_.time->note_commit(last_->time_ms);
    if (commit.version > newest_[commit.table].version) newest_[commit.table] = commit;
    facts_.learn({FactTopic::TABLE, subject_of(commit.table), raw(commit.version)});
  }

  Future<HistoryRef> load(TableId id, Version version) {
    std::shared_ptr<Table>& slot = tables_[id];
    if (!slot) slot = std::make_shared<Table>();
    const auto table = slot;
    if (table->history->newest() >= version) co_return table->history;

    const auto turn = co_await table->loading.acquire();
    const auto caught_up = catch_up(node_, store_, id, table->history, version);
    if (const auto error = co_await failure_of(caught_up)) {
      // The id may be one that a client made up.
      if (table->history->newest() == Version{}) tables_.erase(id);
      throw Error(*error);
    }
    if (!caught_up.take()) unsaved_.insert(id);
    note(table->history->commit(table->history->newest()));
    tables_.try_emplace(id, table);
    co_return table->history;
  }

  Future<> gossip() {
    const ClusterView view = node_.membership.last_known();
    facts_.learn({FactTopic::RING, {}, view.ring->revision});
    std::vector<Member> peers = view.live_nodes();
    std::erase_if(peers, [&](const Member& member) { return member.id == node_.self.id; });
    if (peers.empty()) co_return;
    const Member& peer = peers[node_.env.random.next() % peers.size()];
    co_await facts_.gossip_with(node_.peers, peer);
    ++node_.counters->gossip_rounds;

    // The facts say what is new; the thing itself is fetched apart, so that a round stays small.
    if (!std::exchange(catching_up_, true)) catch_up_on_tables().detach("catching up on tables");
    if (facts_.about(FactTopic::RING).at(0).version >
        node_.membership.last_known().ring->revision) {
      const auto fetched = co_await node_.peers.call<wire::FetchRing>(peer, [](auto) {});
      node_.membership.learn(decode(fetched.get().getRing()));
    }
  }

  // Fetches what the disk once refused, if it has room now.
  Future<> save_again(TableId id) {
    const bool full = co_await run_on(
        node_.env.writing, [&] { return node_.env.disk.is_nearly_full(node_.folder.root); });
    if (full) co_return;
    const auto table = tables_.at(id);
    const auto turn = co_await table->loading.acquire();
    auto from_disk = std::make_shared<History>();
    const bool saved = co_await catch_up(node_, store_, id, from_disk, table->history->newest());
    if (saved) unsaved_.erase(id);
  }

  Future<> catch_up_on_tables() {
    const std::vector<Fact> tables = facts_.about(FactTopic::TABLE);
    for (const Fact& fact : tables) {
      const TableId table{fact.subject.high, fact.subject.low};
      const bool current =
          newest_.contains(table) && raw(newest_.at(table).version) >= fact.version;
      if (current && !gaps_.contains(table)) continue;
      const auto loaded = load(table, Version{fact.version});
      if (const auto error = co_await failure_of(loaded); !error) gaps_.erase(table);
    }
    const std::set<TableId> unsaved = unsaved_;
    for (const TableId table : unsaved) {
      const auto saved = save_again(table);
      co_await failure_of(saved);
    }
    catching_up_ = false;
  }

  const Node& node_;
  const MetadataStore store_;
  Facts facts_;
  Promise<> first_listing_;
  Future<> listed_ = first_listing_.future();
  std::map<TableId, Commit> newest_;  // On this node's disk.
  std::optional<Commit> last_;
  std::set<TableId> gaps_;
  std::set<TableId> unsaved_;  // Some of their versions are only in memory.
  bool catching_up_ = false;
  std::map<TableId, std::shared_ptr<Table>> tables_;
};

}  // namespace

std::unique_ptr<MetadataGossiper> make_metadata_gossiper(ActorSystem& system, const Node& node) {
  return CafActor<GossiperState, MetadataGossiper>::make(
      system, [&node] { return std::make_shared<GossiperState>(node); });
}

}  // namespace hh
