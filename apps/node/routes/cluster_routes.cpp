// The cluster's nodes, ring and health, and fsck.
#include <algorithm>
#include <bit>

#include "apps/node/routes/routes.hpp"
#include "runtime/engine/read/census.hpp"
#include "runtime/engine/repair/leaving.hpp"
#include "runtime/engine/repair/scrub.hpp"
#include "runtime/meta/catalog/witnesses.hpp"

namespace hh {
namespace {

// node2 before node10.
std::vector<Member> members_by_name(const Ring& ring) {
  std::vector<Member> members = ring.everyone();
  std::ranges::sort(members, [](const Member& a, const Member& b) {
    return ::strverscmp(a.name.c_str(), b.name.c_str()) < 0;
  });
  return members;
}

Json describe_node(const Ring& ring, const Member& member, bool up) {
  return {{"name", member.name},
          {"state", ring.is_leaving(member.id) ? "leaving"
                    : up                       ? "up"
                                               : "down"},
          {"url", member.url},
          {"weight", member.weight},
          {"zone", text_or_null(member.zone)}};
}

Json describe_faults(const std::vector<CopyCheck::Fault>& faults) {
  Json described = Json::array();
  for (const auto& [node, message] : faults)
    described.push_back({{"node", node}, {"message", message}});
  return described;
}

double skew_s(const Node& node, NodeId whose) {
  const auto ms = whose == node.self.id ? node.time->own_skew_ms() : node.time->skew_ms(whose);
  return static_cast<double>(ms.value_or(0)) / 1000;
}

// Whether the nodes that answered can serve the table's current version. Adds to `faults`.
bool examine_table(const Api& api, const Census& census, const Commit& table, CopyFaults& faults) {
  try {
    const HistoryRef history = api.wait(api.node().histories.load(table.table, table.version));
    const std::uint64_t before = faults.under_replicated;
    count_faults(census, *history, table, faults);
    if (faults.under_replicated == before) return true;
    const auto snapshot = history->snapshot(table.version);
    return std::ranges::all_of(snapshot->sets,
                               [&](const RowSet& set) { return census.can_read(set); });
  } catch (const Error& error) {
    if (error.code() != Code::unavailable) throw;
    return false;  // Its manifests are out of reach.
  }
}

Json get_cluster(Exchange& x) {
  const Api& api = x.api;
  const ClusterView view = api.view();
  Json nodes = Json::array();
  for (const Member& member : members_by_name(*view.ring)) {
    nodes.push_back(describe_node(*view.ring, member, view.live.contains(member.id)));
    nodes.back()["address"] = member.address;
  }
  return {{"id", api.cluster().hex()},
          {"node", api.node().self.name},
          {"release", HH_VERSION},
          {"epoch", view.ring->epoch},
          {"nodes", nodes}};
}

Json get_status(Exchange& x) {
  const Api& api = x.api;
  // Tables first: their parts were on disk before they were committed, so the census has them.
  const std::vector<Commit> tables = api.tables();
  const Census census = api.wait(take_census(api.node(), {}));
  std::vector<Member> answering = census.view.live_nodes();
  std::erase_if(answering, [&](const Member& member) { return !census.nodes.contains(member.id); });
  api.wait(compare_clocks(api.node(), std::move(answering)));
  const Rights caller = x.rights();
  CopyFaults faults;
  bool all_readable = true;
  Json unreadable = Json::array();
  for (const Commit& table : tables) {
    if (examine_table(api, census, table, faults)) continue;
    all_readable = false;
    if (caller.is_administrator() || caller.grant_for(table.table, table.name.project))
      unreadable.push_back(table.name.full());
  }

  ClusterNews news = api.wait(api.actors().gossiper->ask(ShareInventory{}));
  std::uint64_t fetched_bytes = 0;
  Json nodes = Json::array();
  for (const Member& member : members_by_name(*census.view.ring)) {
    const auto held = census.nodes.find(member.id);
    std::uint64_t bytes = 0;
    if (held != census.nodes.end()) {
      for (const auto& [part, size] : held->second.copies) bytes += size;
      fetched_bytes += held->second.fetched_bytes;
    } else {
      bytes = news.inventories[member.id].bytes;
    }
    nodes.push_back(describe_node(*census.view.ring, member, held != census.nodes.end()));
    nodes.back()["bytes"] = bytes;
    if (held != census.nodes.end()) nodes.back()["clock_skew_s"] = skew_s(api.node(), member.id);
  }
  return {{"healthy", is_healthy(census, faults) && all_readable},
          {"under_replicated", faults.under_replicated},
          {"misplaced", faults.misplaced},
          {"unreadable_tables", unreadable},
          {"repair",
           {{"bytes_left", faults.movement.bytes()},
            {"least_bytes_left", faults.movement.least_bytes()},
            {"bytes_moved", fetched_bytes}}},
          {"replication", replication_status(x)},
          {"zookeeper_clock_skew_s", skew_s(api.node(), ClusterClock::zookeeper)},
          {"nodes", nodes}};
}

Json get_ring(Exchange& x) {
  const std::uint64_t buckets = x.number("buckets").value_or(64);
  if (!std::has_single_bit(buckets) || buckets > max_buckets)
    fail(Code::invalid, "buckets is a power of two, up to {}", max_buckets);
  const ClusterView view = x.api.view();
  Json owners = Json::array();
  for (std::uint32_t b = 0; b < buckets; ++b)
    owners.push_back(view.ring->owner(buckets, static_cast<Bucket>(b)).name);
  return {{"epoch", view.ring->epoch}, {"owners", owners}};
}

Json remove_node(Exchange& x) {
  x.api.wait(begin_leaving(x.api.node(), x.segment("name")));
  return get_status(x);
}

Json check_cluster(Exchange& x) {
  const CopyCheck check =
      x.api.wait(check_all_copies(x.api.node(), x.fields().flag("repair")), Api::any_time);
  Json report = get_status(x);
  report["healthy"] = report["healthy"].get<bool>() && check.left.empty();
  report.update({{"copies_checked", check.copies},
                 {"bytes_checked", check.bytes},
                 {"found", describe_faults(check.found)},
                 {"faults", describe_faults(check.left)}});
  return report;
}

}  // namespace

Handlers cluster_handlers() {
  return {
      {"getCluster", as_json<get_cluster>}, {"getStatus", as_json<get_status>},
      {"getRing", as_json<get_ring>},       {"checkCluster", as_json<check_cluster>},
      {"removeNode", as_json<remove_node>},
  };
}

}  // namespace hh
