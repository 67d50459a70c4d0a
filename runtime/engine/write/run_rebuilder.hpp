// Rebuilds a run or a guard that no node can read, from the other files of its segment.
//
// Each run and each guard has all of the segment's rows of any cell that it has at all. So taking
// each cell from the first readable file that has it gives every row once, whichever nodes are
// down. The result must match the manifest's row counts and digests, or it is an error.
#pragma once

#include "runtime/engine/read/row_scan.hpp"

namespace hh {

// Throws `unavailable` if some rows are on no node that is up.
Future<RebuildRun::Reply> rebuild_run(const Node& node, Inbox<ReadBlock>& reader,
                                      RebuildRun request);

}  // namespace hh
