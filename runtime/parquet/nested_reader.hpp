// Puts lists, structs and maps together from the leaves that leaf_levels.hpp made of them.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "runtime/parquet/page_walker.hpp"

namespace hh {

// As read_chunk(), for a chunk with leaves.
std::shared_ptr<arrow::ArrayData> read_nested(const ChunkIndex& chunk, Positions rows,
                                              const VerifiedBytes& bytes);

}  // namespace hh
