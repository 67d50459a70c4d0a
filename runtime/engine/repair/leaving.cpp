#include "runtime/engine/repair/leaving.hpp"

#include <algorithm>

#include "runtime/base/text.hpp"
#include "runtime/engine/read/census.hpp"
#include "runtime/model/ring/placement.hpp"

namespace hh {
namespace {

// A dropped table is moved along too, but what cannot be moved of it keeps no node waiting.
bool parts_are_on_members(const Census& census, const History& history, const Commit& head) {
  const Ring& ring = *census.view.ring;
  const auto is_on_a_leaver = [&](const Part& part) {
    return std::ranges::any_of(census.holders(part),
                               [&](NodeId id) { return ring.is_leaving(id); });
  };
  for (const KeptPart& kept : history.parts_needed_by(head)) {
    const auto holders = census.holders(*kept.part);
    if (head.is_dropped() && holders.empty()) continue;
    if (!has_enough_copies(*history.layout(kept.version), *kept.part, holders) &&
        holders.size() < ring.members.size()) {
      return false;
    }
    if (is_on_a_leaver(*kept.part)) return false;
  }
  // Once the node has gone, no erasure could reach these.
  return std::ranges::none_of(history.replaced_parts({}),
                              [&](const ReplacedPart& each) { return is_on_a_leaver(*each.part); });
}

Future<bool> metadata_is_on_members(const Node& node, const ClusterView& view, const Commit& head,
                                    std::size_t replicas) {
  const auto request = Message<wire::ConfirmCopies>::build([&](auto out) {
    out.setEpoch(view.ring->epoch);
    encode(head.table, out.initTable());
    out.setVersion(raw(head.version));
  });
  std::size_t needed = std::min(replicas, view.ring->members.size());
  const std::vector<Member> members = view.live_members();
  for (auto member = members.begin(); member != members.end() && needed > 0; ++member) {
    const auto answer = node.peers.call(*member, request);
    if (const auto error = co_await failure_of(answer); !error) --needed;
  }
  co_return needed == 0;
}

}  // namespace

Future<> begin_leaving(const Node& node, std::string name) {
  std::uint32_t needed = 1;
  std::string reason = "a cluster needs at least one";
  const std::vector<Commit> tables = co_await node.catalog.tables();
  for (const Commit& table : tables) {
    const HistoryRef history = co_await node.histories.load_head(table);
    for (Version version = std::max(table.oldest, history->first()); version <= table.version;
         version = next(version)) {
      if (history->layout(version)->replicas <= needed) continue;
      needed = history->layout(version)->replicas;
      reason = fmt::format("version {} of table {} keeps {} replicas", raw(version),
                           in_quotes(table.name.full()), needed);
    }
  }
  const auto changed = node.membership.change([&](const Ring& ring) {
    const std::vector<Member> all = ring.everyone();
    const auto leaver = std::ranges::find(all, name, &Member::name);
    if (leaver == all.end()) {
      fail(Code::not_found, "there is no node {}; `hh status` lists the nodes", in_quotes(name));
    }
    if (!ring.is_leaving(leaver->id) && ring.members.size() <= needed) {
      fail(Code::conflict, "removing {} would leave {} nodes, but {}; add a node first", name,
           ring.members.size() - 1, reason);
    }
    return ring.with_leaver(leaver->id);
  });
  co_await changed;
}

Future<> try_to_forget_leavers(const Node& node) {
  // In this order: a transaction that ends after the first look has its parts in the second.
  const ClusterView view = co_await node.membership.refresh();
  if (const bool open = co_await node.catalog.has_lease_before(view.ring->epoch); open) co_return;
  const std::vector<Commit> tables = co_await node.catalog.tables(true);
  const Census census = co_await take_census(node, TableId());
  for (const Commit& table : tables) {
    const auto loaded = node.histories.load_head(table);
    if (const auto error = co_await failure_of(loaded); error && table.is_dropped()) continue;
    const HistoryRef history = loaded.take();
    if (!parts_are_on_members(census, *history, table)) co_return;
    const std::size_t replicas = history->layout(table.version)->replicas;
    if (const bool safe = co_await metadata_is_on_members(node, view, table, replicas); !safe)
      co_return;
  }
  const auto changed = node.membership.change([&](Ring ring) {
    if (ring.epoch != view.ring->epoch) return ring;
    for (const Member& leaver : view.ring->leavers) ring = ring.forgetting(leaver.id);
    return ring;
  });
  co_await changed;
}

}  // namespace hh
