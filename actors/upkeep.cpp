// Decides what to compact and vacuum, in the background or when asked. The coordinator commits it.
#include <spdlog/spdlog.h>

#include "actors/caf_actor.hpp"
#include "actors/protocols.hpp"
#include "runtime/engine/change/vacuum.hpp"
#include "runtime/meta/catalog/zookeeper_layout.hpp"

namespace hh {
namespace {

// A table that no user has changed for this many rounds is sorted, however little there is to sort.
constexpr int quiet_rounds = 12;
constexpr int pause_for_wasted_time = 4;  // Times as long.

class UpkeepState {
 public:
  UpkeepState(const Node& node, CoordinatorActor& coordinator, Duration interval)
      : node_(node),
        coordinator_(coordinator),
        vacuum_(node, coordinator, coordinator),
        interval_(interval) {}

  Future<> run() {
    while (interval_ > Duration(0)) {
      co_await node_.env.clock.sleep(interval_);
      const auto done = round();
      if (const auto error = co_await failure_of(done)) spdlog::debug("upkeep: {}", error->what());
    }
  }

  Future<std::vector<VacuumReport>> handle(VacuumTables tables) {
    return vacuum_.run(std::move(tables.request));
  }

 private:
  struct Watched {
    Version asked_for{};
    int rounds_since = 0;
    Instant not_before;
    std::string obstacle;  // Logged once, and not in every round.
    std::tuple<Version, std::uint64_t, MergeScope>
        found_nothing;  // The second is the ring's epoch.
  };

  Future<> round() {
    co_await list_tables();
    for (const Commit& table : tables_) {
      if (node_.membership.last_known().responsible_for(table.table.low) != node_.self.id) continue;
      const auto done = look_after(table);
      const auto error = co_await failure_of(done);
      const std::string obstacle = error ? error->what() : "";
      if (std::exchange(watched_[table.table].obstacle, obstacle) != obstacle && error)
        spdlog::info("the upkeep of {} is put off: {}", table.name.full(), obstacle);
    }
  }

  // One small read says whether any table has changed, so an idle cluster is left in peace.
  Future<> list_tables() {
    const auto cluster = co_await node_.catalog.cluster();
    if (!cluster) fail_records_gone();
    const bool has_purged = std::ranges::count(tables_, Change::PURGE, &Commit::change) > 0;
    if (cluster->last_event == listed_event_ && !has_purged) co_return;
    tables_ = co_await node_.catalog.tables(true);
    listed_event_ = cluster->last_event;
    std::erase_if(watched_, [&](const auto& each) {
      return std::ranges::count(tables_, each.first, &Commit::table) == 0;
    });
  }

  // No one has chosen one replica for a project's files: the cluster had only one node.
  Future<> add_replica_of_files(Commit table) {
    if (table.is_dropped() || table.origin.role != TableRole::PRIMARY ||
        node_.membership.last_known().ring->members.size() < 2)
      co_return;
    const HistoryRef history = co_await node_.histories.load_head(table);
    const auto layout = std::make_shared<Layout>(*history->layout(table.version));
    if (std::exchange(layout->replicas, 2) > 1) co_return;
    const auto resharding = coordinator_.ask(ChangeTable{table.name, Reshard{layout, table}});
    co_await resharding;
  }

  Future<> look_after(Commit table) {
    if (table.name.holds_files()) co_await add_replica_of_files(table);
    co_await vacuum_.run_if_due(table);
    if (!table.is_compacted_in_background()) co_return;
    Watched& watched = watched_[table.table];
    const bool changed =
        std::exchange(watched.asked_for, table.last_asked_for()) != table.last_asked_for();
    watched.rounds_since = changed ? 0 : std::min(watched.rounds_since + 1, quiet_rounds);
    const MergeScope scope =
        watched.rounds_since == quiet_rounds ? MergeScope::settle : MergeScope::overdue;
    const std::tuple state(table.version, node_.membership.last_known().ring->epoch, scope);
    const Instant start = node_.env.clock.now();
    if (watched.found_nothing == state || start < watched.not_before) co_return;
    const auto compacting = coordinator_.ask(ChangeTable{table.name, Compaction{scope}});
    // One that keeps failing, as on a full disk, must not keep the cluster busy.
    if (const auto error = co_await failure_of(compacting)) {
      const Instant now = node_.env.clock.now();
      watched.not_before = now + pause_for_wasted_time * (now - start);
    }
    if (!compacting.take().changed) watched.found_nothing = state;
  }

  const Node& node_;
  CoordinatorActor& coordinator_;
  Vacuum vacuum_;
  const Duration interval_;
  std::vector<Commit> tables_;
  std::uint64_t listed_event_ = 0;
  std::map<TableId, Watched> watched_;
};

}  // namespace

std::unique_ptr<UpkeepActor> make_upkeep(ActorSystem& system, const Node& node,
                                         CoordinatorActor& coordinator, Duration interval) {
  return CafActor<UpkeepState, UpkeepActor>::make(system, [&node, &coordinator, interval] {
    return std::make_shared<UpkeepState>(node, coordinator, interval);
  });
}

}  // namespace hh
