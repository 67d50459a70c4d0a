#include "runtime/engine/read/census.hpp"

#include <algorithm>

#include "runtime/model/ring/placement.hpp"

namespace hh {

bool NodeHoldings::holds(const Part& part) const {
  const auto copy = copies.find(part.id);
  return copy != copies.end() && copy->second == part.bytes;
}

NodeHoldings list_holdings(const Node& node, TableId table) {
  Disk& disk = node.env.disk;
  NodeHoldings holdings{node.folder.root, {}};
  for (const TableId id :
       table ? std::vector{table} : list_ids<TableId>(disk, node.folder.tables())) {
    for (const auto transaction : list_ids<TransactionId>(disk, node.folder.parts(id))) {
      for (const auto part :
           list_ids<PartId>(disk, node.folder.parts(id, transaction), ".parquet")) {
        try {
          const std::uint64_t bytes = disk.size(node.folder.part(id, transaction, part));
          holdings.copies[part] = bytes;
        } catch (const Error& error) {
          if (error.code() != Code::not_found) throw;  // An aborted publish's, just removed.
        }
      }
    }
  }
  return holdings;
}

Future<Census> take_census(const Node& node, TableId table) {
  Census census;
  census.view = co_await node.membership.refresh();
  const std::vector<Member> members = census.view.live_nodes();
  const auto lists = node.peers.call_each<wire::ListCopies>(
      members, [&](auto out) { encode(table, out.initTable()); });
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (const auto error = co_await failure_of(lists[i])) continue;
    const auto answer = lists[i].take();
    NodeHoldings& holdings = census.nodes[members[i].id];
    holdings.fetched_bytes = answer.get().getFetchedBytes();
    holdings.folder = text_of(answer.get().getFolder());
    for (const auto copy : answer.get().getCopies()) {
      holdings.copies[decode_id<PartId>(copy.getPart())] = copy.getBytes();
    }
  }
  co_return census;
}

std::vector<NodeId> Census::holders(const Part& part) const {
  std::vector<NodeId> found;
  for (const auto& [id, holdings] : nodes) {
    if (holdings.holds(part)) found.push_back(id);
  }
  return found;
}

bool Census::can_read(const RowSet& set) const {
  const auto is_missing = [&](const Part& part) { return holders(part).empty(); };
  if (!set.segment || set.segment->seats.nodes.empty())
    return std::ranges::none_of(set.files(), is_missing);
  const Seats& seats = set.segment->seats;
  std::set<NodeId> lacking;
  std::set<std::uint16_t> zones;
  for (const Part& part : set.files()) {
    if (!is_missing(part) || !lacking.insert(part.holder).second) continue;
    zones.insert(seats.zones.at(std::ranges::find(seats.nodes, part.holder) - seats.nodes.begin()));
  }
  const std::size_t replicas = set.segment->layout->replicas;
  return lacking.size() < replicas || zones.size() < std::min(replicas, seats.zone_count());
}

bool is_healthy(const Census& census, const CopyFaults& faults) {
  const Ring& ring = *census.view.ring;
  return ring.leavers.empty() && census.nodes.size() == ring.members.size() &&
         faults.under_replicated == 0 && faults.misplaced == 0;
}

void count_faults(const Census& census, const History& history, const Commit& head,
                  CopyFaults& faults) {
  for (const auto& [part, version] : history.parts_needed_by(head)) {
    const auto layout = history.layout(version);
    auto wanted = wanted_nodes(*census.view.ring, *layout, *part);
    const auto holders = census.holders(*part);
    const auto is_wanted = [&](NodeId id) { return std::ranges::count(wanted, id) > 0; };
    faults.under_replicated += has_enough_copies(*layout, *part, holders) ? 0 : 1;
    faults.misplaced += std::ranges::all_of(holders, is_wanted) ? 0 : 1;
    std::erase_if(wanted, [&](NodeId id) { return !census.nodes.contains(id); });
    faults.movement.add(part->bytes, holders, wanted);
  }
}

}  // namespace hh
