#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "runtime/parquet/page_walker.hpp"

namespace hh {

// `rows` of a chunk, in the type that it was written with. `bytes` must hold add_page_ranges().
std::shared_ptr<arrow::ArrayData> read_chunk(const ChunkIndex& chunk, Positions rows,
                                             const VerifiedBytes& bytes);

// The slots of a flat column or of a leaf.
std::shared_ptr<arrow::ArrayData> read_values(ValuePages& pages);

}  // namespace hh
