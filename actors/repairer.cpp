// Keeps this node's copies as the ring wants them: it fetches, verifies, replaces and drops.
// It also removes those that a vacuum has freed, or a compaction replaced.
#include <spdlog/spdlog.h>

#include "actors/caf_actor.hpp"
#include "actors/protocols.hpp"
#include "runtime/engine/read/census.hpp"
#include "runtime/engine/repair/leaving.hpp"
#include "runtime/engine/repair/scrub.hpp"
#include "runtime/engine/repair/sweeper.hpp"
#include "runtime/engine/write/copy_store.hpp"
#include "runtime/meta/catalog/joining.hpp"

namespace hh {
namespace {

constexpr Duration idle_pause{1000};
constexpr Duration leaver_interval = std::chrono::seconds(15);

class RepairerState {
 public:
  RepairerState(const Node& node, MetadataGossiper& gossiper, PartitionReader& reader,
                const RepairSettings& settings)
      : node_(node),
        gossiper_(gossiper),
        grace_(std::chrono::seconds(settings.grace_s)),
        files_(node, reader, settings.bytes_per_second),
        repair_(node, files_),
        scrub_(node, files_, repair_, std::chrono::seconds(settings.scrub_interval_s)),
        sweeper_(node, std::chrono::seconds(settings.replaced_grace_s)) {}

  Future<> run() {
    for (bool progress = false;;) {
      if (!progress) co_await node_.env.clock.sleep(idle_pause);
      const auto turn = take_turn();
      const auto error = co_await failure_of(turn);
      if (error) spdlog::debug("repair: {}", error->what());
      progress = !error && turn.take();
    }
  }

  Future<Packet> handle(Call<wire::ListCopies> call) {
    const auto table = decode_id<TableId>(call.get().getTable());
    auto held = co_await run_on(node_.env.reading, [&] { return list_holdings(node_, table); });
    std::erase_if(held.copies, [&](const auto& copy) { return repair_.is_damaged(copy.first); });
    // Whatever a census shows to be missing should not wait for the next survey.
    if (!table) look_again_ = true;
    co_return call.reply([&](wire::ListCopies::Reply::Builder out) {
      out.setFolder(held.folder);
      encode_copies(held.copies, out.initCopies(held.copies.size()));
      out.setFetchedBytes(node_.counters->repaired_bytes);
    });
  }

  Future<Packet> handle(Call<wire::ConfirmCopies> call) {
    const std::vector<PartId> parts = co_await repair_.confirm(call.get());
    co_return call.reply([&](auto out) { encode_all(parts, out.initParts(parts.size())); });
  }

  Future<Packet> handle(Call<wire::OldestHeld> call) {
    const auto table = decode_id<TableId>(call.get().getTable());
    const Version replaced_at{call.get().getReplacedAt()};
    if (replaced_at != Version{}) co_await node_.histories.load(table, replaced_at);
    co_return answer_oldest_held(node_, call);
  }

  Future<Packet> handle(Call<wire::Sweep> call) {
    const auto table = decode_id<TableId>(call.get().getTable());
    const Version version{call.get().getVersion()};
    const auto turn = co_await turn_.acquire();
    const Version first = co_await sweeper_.sweep(table, version, false);
    co_await run_on(node_.env.writing,
                    [&] { remove_sql_copies(node_.env.disk, node_.folder, table); });
    repair_.look_again();
    co_return call.reply([&](auto out) { out.setFirst(raw(first)); });
  }

  Future<Packet> handle(Call<wire::CheckCopies> call) {
    if (!call.get().isVerify() && !call.get().isRepair()) refuse_unknown_request();
    const auto turn = co_await turn_.acquire();
    co_await node_.membership.refresh();
    look_again_ = true;
    const ClusterNews news = co_await hear_news();
    ScrubReport report;
    if (call.get().isVerify()) {
      report = co_await scrub_.verify_all(news.tables);
    } else {
      for (bool progress = true; progress;)
        progress = co_await repair_.round(news.tables, Duration(0));
    }
    co_return call.reply([&](wire::CheckCopies::Reply::Builder out) {
      out.setCopies(report.copies);
      out.setBytes(report.bytes);
      auto faults = out.initFaults(report.faults.size());
      for (unsigned i = 0; i < faults.size(); ++i) faults.set(i, report.faults[i]);
    });
  }

 private:
  Future<bool> take_turn() {
    const auto turn = co_await turn_.acquire();
    const ClusterNews news = co_await hear_news();
    if (const bool swept = co_await sweeper_.round(news.tables); swept) repair_.look_again();
    const bool progress = co_await repair_.round(news.tables, grace_);
    co_await scrub_.advance(news.tables);
    if (should_see_to_leavers(news)) co_await try_to_forget_leavers(node_);
    co_return progress;
  }

  Future<ClusterNews> hear_news() {
    const Inventory inventory = repair_.inventory();
    node_.counters->stored_bytes = inventory.bytes;
    node_.counters->lacking_parts = inventory.lacking_parts;
    const auto shared = gossiper_.ask(ShareInventory{inventory});
    ClusterNews news = co_await shared;
    if (std::exchange(look_again_, false)) {
      repair_.look_again();
      // Gossip lacks a commit whose coordinator died before it told any node.
      const auto heads = node_.catalog.tables();
      if (const auto error = co_await failure_of(heads); !error) {
        for (const Commit& head : heads.take()) news.tables[head.table] = head.version;
      }
    }
    const auto restored = restore_folder(news.tables);
    if (const auto error = co_await failure_of(restored)) spdlog::debug("{}", error->what());
    co_return news;
  }

  // For a disk that was wiped under a running node.
  Future<> restore_folder(Scrub::Tables tables) {
    const DataFolder& folder = node_.folder;
    const bool whole = co_await run_on(node_.env.writing, [&] {
      return read_whole(node_.env.disk, folder.identity()).has_value();
    });
    if (whole) co_return;
    const auto cluster = co_await node_.catalog.cluster();
    if (!cluster) co_return;
    co_await run_on(node_.env.writing, [&] {
      node_.env.disk.make_folders(folder.scratch());
      save_ring(node_.env, folder, *node_.membership.last_known().ring);
      save_identity(node_.env, folder, {node_.self.id, cluster->id});
    });
    spdlog::warn("the data folder has been emptied; filling it again");
    node_.access->saved_revision = 0;
    repair_.look_again();
    ScrubReport report;
    co_await scrub_.mend_metadata(tables, report);
  }

  // It takes a census, so one node does it, and seldom while gossip says that parts are moving.
  bool should_see_to_leavers(const ClusterNews& news) {
    const ClusterView view = node_.membership.last_known();
    if (view.ring->leavers.empty()) return false;
    const std::vector<Member> members = view.live_members();
    if (members.empty() || members.front().id != node_.self.id) return false;
    const bool settled = std::ranges::all_of(members, [&](const Member& member) {
      const auto found = news.inventories.find(member.id);
      return found != news.inventories.end() && found->second.epoch == view.ring->epoch &&
             found->second.lacking_parts == 0;
    });
    const Instant now = node_.env.clock.now();
    if (now - saw_to_leavers_ < (settled ? idle_pause : leaver_interval)) return false;
    saw_to_leavers_ = now;
    return true;
  }

  const Node& node_;
  MetadataGossiper& gossiper_;
  const Duration grace_;
  CopyFiles files_;
  CopyRepair repair_;
  Scrub scrub_;
  Sweeper sweeper_;
  Semaphore turn_{1};
  bool look_again_ = true;
  Instant saw_to_leavers_;
};

}  // namespace

std::unique_ptr<Repairer> make_repairer(ActorSystem& system, const Node& node,
                                        MetadataGossiper& gossiper, PartitionReader& reader,
                                        const RepairSettings& settings) {
  return CafActor<RepairerState, Repairer>::make(system, [&node, &gossiper, &reader, settings] {
    return std::make_shared<RepairerState>(node, gossiper, reader, settings);
  });
}

}  // namespace hh
