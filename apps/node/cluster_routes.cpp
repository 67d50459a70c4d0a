#include <algorithm>

#include "apps/node/api.hpp"

namespace hh {
namespace {

// node2 before node10.
std::vector<Member> members_by_name(const Ring& ring) {
  std::vector<Member> members = ring.members;
  std::ranges::sort(members, [](const Member& a, const Member& b) {
    return ::strverscmp(a.name.c_str(), b.name.c_str()) < 0;
  });
  return members;
}

Json describe_node(const Member& member, bool up) {
  return {{"name", member.name},
          {"state", up ? "up" : "down"},
          {"url", member.url},
          {"weight", member.weight}};
}

}  // namespace

Json get_cluster(const Api& api) {
  const ClusterView view = api.ask(ViewCluster{});
  Json nodes = Json::array();
  for (const Member& member : members_by_name(*view.ring)) {
    nodes.push_back(describe_node(member, view.live.contains(member.id)));
    nodes.back()["address"] = member.address;
  }
  return {{"id", api.cluster().hex()},
          {"node", api.node().self.name},
          {"epoch", view.ring->epoch},
          {"nodes", nodes}};
}

Json get_status(const Api& api) {
  // Tables first: their parts were on disk before they were committed, so the census has them.
  const std::vector<Commit> tables = api.ask(ListTables{});
  const Census census = api.ask(TakeCensus{});
  CopyFaults faults;
  Json unreadable = Json::array();
  for (const Commit& table : tables) {
    try {
      const HistoryRef history = api.wait(api.node().histories.load(table.table, table.version));
      count_faults(census, *history->snapshot(table.version), faults);
    } catch (const Error& error) {
      if (error.code() != Code::unavailable) throw;
      unreadable.push_back(table.name.full());
    }
  }

  Json nodes = Json::array();
  for (const Member& member : members_by_name(*census.view.ring)) {
    const auto held = census.nodes.find(member.id);
    std::uint64_t bytes = 0;
    if (held != census.nodes.end()) {
      for (const auto& [part, size] : held->second.copies) bytes += size;
    }
    nodes.push_back(describe_node(member, held != census.nodes.end()));
    nodes.back()["bytes"] = bytes;
  }
  const bool healthy = census.nodes.size() == nodes.size() && faults.under_replicated == 0 &&
                       faults.misplaced == 0 && unreadable.empty();
  return {{"healthy", healthy},
          {"under_replicated", faults.under_replicated},
          {"misplaced", faults.misplaced},
          {"unreadable_tables", unreadable},
          {"nodes", nodes}};
}

}  // namespace hh
