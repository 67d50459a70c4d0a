#pragma once

#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

// The rows of a client's Arrow IPC stream, in to_arrow(schema), with every value checked. Throws
// `invalid` if the stream is malformed or has other columns.
Batch read_arrow_rows(const Bytes& stream, const Schema& schema);

}  // namespace hh
