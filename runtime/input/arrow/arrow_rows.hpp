#pragma once

#include "runtime/input/input.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

// For the formats that the client reads itself, and sends as Arrow.
// Arrow can be many times the size of its source, and must stay within max_chunk_bytes.
constexpr std::size_t most_bytes_for_arrow_chunk = 8 * mib;

// The batches are in to_arrow(schema); there may be none.
Chunk arrow_chunk(InputPosition start, std::uint64_t input_bytes,
                  const arrow::RecordBatchVector& batches, const Schema& schema);
Batch concatenate(const arrow::RecordBatchVector& batches, const Schema& schema);

std::size_t size_in_chunk(const arrow::RecordBatch& rows);

// The rows of a client's Arrow IPC stream, in to_arrow(schema), with every value checked. Throws
// `invalid` if the stream is malformed or has other columns.
Batch read_arrow_rows(const Bytes& stream, const Schema& schema);

}  // namespace hh
