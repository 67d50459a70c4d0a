// The files of an image. They are stored parts, byte for byte, except for an earlier version whose
// rows a compaction has merged with later ones. Those are encoded again, to the same bytes each
// time.
#pragma once

#include "runtime/engine/read/row_scan.hpp"

namespace hh {

Future<std::vector<Part>> exported_parts(const Node& node, Inbox<ReadRanges>& reader,
                                         TableVersion table);

// By its id in the image. Throws `not_found`.
Slice exported_slice(const TableVersion& table, PartId id);

}  // namespace hh
