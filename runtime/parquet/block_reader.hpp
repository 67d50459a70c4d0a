// Reads the wanted rows and columns of one block. Thread-safe; blocks only inside the source.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/model/table/marks.hpp"
#include "runtime/model/types/arrow_bridge.hpp"
#include "runtime/parquet/part_index.hpp"
#include "runtime/query/predicate.hpp"

namespace hh {

struct Selection {
  Schema columns;  // To return, in this order. With none, a batch has only a row count.
  Predicate where;
  Schema table;                        // The one that `where` was parsed with.
  std::vector<ColumnId> may_be_coded;  // See coded_columns.hpp. `where` tests none of them.
  // Of one part: the rows to leave out and, if set, the only ones to consider.
  RowBitmap without;
  std::optional<RowBitmap> among;
};

struct BlockRows {
  Batch rows;  // In to_arrow(selection.columns) and the file's order. Null if none matches.
  std::uint64_t bytes_read = 0;
};

// False only if the block's statistics prove that no row matches.
bool block_may_match(const PartIndex& index, std::uint32_t block, const Selection& selection);

// Ranges that contain every read that read_block() can make: ascending and disjoint.
std::vector<ByteRange> block_ranges(const PartIndex& index, std::uint32_t block,
                                    const Selection& selection);

// Verifies each byte before it decodes it, and throws `corrupt` if this copy is damaged.
BlockRows read_block(const Part& part, const PartIndex& index, std::uint32_t block,
                     const Selection& selection, PartSource& source);

}  // namespace hh
