// Reads one column of a block. What was stored with a dictionary comes coded.
#pragma once

#include "runtime/model/types/coded_columns.hpp"
#include "runtime/parquet/page_walker.hpp"

namespace hh {

// `rows` of a chunk, in the type that it was written with. `bytes` must hold add_page_ranges().
ColumnData read_chunk(const ChunkIndex& chunk, Positions rows, const VerifiedBytes& bytes);

// The slots of a flat column or of a leaf.
ColumnData read_values(ValuePages& pages);

}  // namespace hh
