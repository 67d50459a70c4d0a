// Decides, for some buckets of a table, which rows an upsert or a removal puts an end to.
#pragma once

#include "runtime/engine/read/row_finder.hpp"

namespace hh {

// Notes the rows of `committed` that equal a removal. Of the other rows with one primary key, there
// and in `written`, it notes all but one: the last with the greatest value in the order column.
Future<> find_outdated(RowFinder& finder, std::vector<Slice> committed,
                       const std::vector<Part>& written, wire::FindRows::Outdated::Reader in);

}  // namespace hh
