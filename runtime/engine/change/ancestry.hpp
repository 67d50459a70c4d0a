// Whether commits that a replica has copied are still in this cluster's history. They are not if it
// has been restored from a backup since.
#pragma once

#include "runtime/meta/catalog/node.hpp"

namespace hh {

struct CopiedCommit {
  EventMark mark;
  TableId lineage;  // If it is set, that table's own history is searched too.
};

// `unknown` once the event log has moved on, and the version has been vacuumed.
enum class InHistory : std::uint8_t { yes, no, unknown };

Future<std::vector<InHistory>> trace_commits(const Node& node, std::string project,
                                             std::vector<CopiedCommit> commits);

}  // namespace hh
