// Decides what to compact and vacuum, in the background or when asked. The coordinator commits it.
#include <spdlog/spdlog.h>

#include "actors/caf_actor.hpp"
#include "actors/protocols.hpp"
#include "runtime/base/stir.hpp"
#include "runtime/engine/change/vacuum.hpp"

namespace hh {
namespace {

class UpkeepState {
 public:
  UpkeepState(const Node& node, CoordinatorActor& coordinator, Duration interval)
      : node_(node), coordinator_(coordinator), vacuum_(node, coordinator), interval_(interval) {}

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
  Future<> round() {
    const std::vector<Commit> tables = co_await node_.catalog.tables(true);
    for (const Commit& table : tables) {
      if (!is_mine(table.table)) continue;
      const auto done = look_after(table);
      if (const auto error = co_await failure_of(done)) {
        spdlog::info("the upkeep of {} is put off: {}", table.name.full(), error->what());
      }
    }
  }

  // Each table is one live node's to look after. If two differ on whose, work is wasted but nothing
  // is harmed.
  bool is_mine(TableId table) const {
    const std::vector<Member> members = node_.membership.last_known().live_members();
    const auto best = std::ranges::max_element(
        members, {}, [&](const Member& member) { return stir(member.id.low ^ table.low); });
    return best != members.end() && best->id == node_.self.id;
  }

  Future<> look_after(Commit table) {
    co_await vacuum_.run_if_due(table);
    if (table.is_dropped() || !table.settings.auto_compact ||
        table.origin.role != TableRole::PRIMARY) {
      compacted_.erase(table.table);
    } else if (compacted_[table.table] != table.version) {
      const auto compacting =
          coordinator_.ask(ChangeTable{table.name, Compaction{MergeScope::overdue}});
      const Changed result = co_await compacting;
      if (!result.changed) compacted_[table.table] = table.version;
    }
  }

  const Node& node_;
  CoordinatorActor& coordinator_;
  Vacuum vacuum_;
  const Duration interval_;
  std::map<TableId, Version> compacted_;  // Nothing was overdue at this version.
};

}  // namespace

std::unique_ptr<UpkeepActor> make_upkeep(ActorSystem& system, const Node& node,
                                         CoordinatorActor& coordinator, Duration interval) {
  return CafActor<UpkeepState, UpkeepActor>::make(system, [&node, &coordinator, interval] {
    return std::make_shared<UpkeepState>(node, coordinator, interval);
  });
}

}  // namespace hh
