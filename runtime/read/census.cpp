#include "runtime/read/census.hpp"

#include <algorithm>

#include "runtime/ring/placement.hpp"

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
  const std::vector<Member> members = census.view.live_members();
  std::vector<Future<Answer<wire::ListCopies>>> lists;
  lists.reserve(members.size());
  for (const Member& member : members) {
    lists.push_back(node.peers.call<wire::ListCopies>(
        member, [&](auto out) { encode(table, out.initTable()); }));
  }
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (const auto error = co_await failure_of(lists[i])) continue;
    const auto answer = lists[i].take();
    NodeHoldings& holdings = census.nodes[members[i].id];
    holdings.folder = text_of(answer.get().getFolder());
    for (const auto copy : answer.get().getCopies()) {
      holdings.copies[decode_id<PartId>(copy.getPart())] = copy.getBytes();
    }
  }
  co_return census;
}

void count_faults(const Census& census, const Snapshot& snapshot, CopyFaults& faults) {
  for (const Part* part : snapshot.parts) {
    const auto wanted = wanted_nodes(*census.view.ring, *snapshot.layout, part->cell, part->id);
    std::uint32_t copies = 0;
    bool misplaced = false;
    for (const auto& [id, holdings] : census.nodes) {
      if (!holdings.holds(*part)) continue;
      ++copies;
      misplaced |= std::ranges::find(wanted, id) == wanted.end();
    }
    faults.under_replicated += copies < snapshot.layout->replicas ? 1 : 0;
    faults.misplaced += misplaced ? 1 : 0;
  }
}

}  // namespace hh
