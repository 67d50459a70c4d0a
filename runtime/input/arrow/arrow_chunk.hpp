// For the formats that the client reads itself, and sends as Arrow.
#pragma once

#include "runtime/input/input.hpp"

namespace hh {

// Arrow can be many times the size of its source, and must stay within max_chunk_bytes.
constexpr std::size_t most_bytes_for_arrow_chunk = 8 * mib;

// The batches are in to_arrow(schema); there may be none.
Chunk arrow_chunk(InputPosition start, std::uint64_t input_bytes,
                  const arrow::RecordBatchVector& batches, const Schema& schema);
Batch concatenate(const arrow::RecordBatchVector& batches, const Schema& schema);

std::size_t size_in_chunk(const arrow::RecordBatch& rows);

}  // namespace hh
