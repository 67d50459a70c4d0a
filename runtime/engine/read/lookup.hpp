// A lookup in one request: the node that plans it also gets its few rows from the key's owner.
#pragma once

#include "runtime/engine/read/plan.hpp"
#include "runtime/engine/read/row_scan.hpp"

namespace hh {

struct LookedUp {
  Batch rows;  // Null if none matches.
  ReadTotals totals;
  std::string node;
};

// Nothing unless the plan is for values of one bucket, few rows match and their node answers soon.
// The plan is then read as usual. `where` is the text of the selection's filter.
Future<std::optional<LookedUp>> try_lookup(const Node& node, const Snapshot& table,
                                           const Plan& plan, const Selection& selection,
                                           const std::string& where);

// The owner's side.
Future<Packet> serve_lookup(const Node& node, Inbox<ReadBlock>& reader, Call<wire::LookUp> call);

}  // namespace hh
