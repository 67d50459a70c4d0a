// Rows between nodes and in spill files: one Arrow IPC message, without its schema.
#pragma once

#include <vector>

#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

// Neither copies the columns.
std::vector<Bytes> encode_rows(const arrow::RecordBatch& rows);
Batch decode_rows(const std::shared_ptr<arrow::Schema>& schema, const Bytes& bytes);

}  // namespace hh
