// Rows between nodes and in spill files: one Arrow IPC message, without its schema.
#pragma once

#include <memory>
#include <vector>

#include "runtime/base/disk.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

// Neither copies the columns.
std::vector<Bytes> encode_rows(const arrow::RecordBatch& rows);
Batch decode_rows(const std::shared_ptr<arrow::Schema>& schema, const Bytes& bytes);

// Rows that wait on disk because they are beyond a memory budget. All calls block.
struct SpilledRows {
  std::shared_ptr<File> file;
  ByteRange range;
  std::uint32_t crc = 0;
  std::size_t rows = 0;

  Batch load(const std::shared_ptr<arrow::Schema>& schema) const;  // Throws `io` if damaged.
};

// The file has no name, so a crash leaves nothing.
struct SpillFile {
  std::shared_ptr<File> file;
  std::uint64_t size = 0;

  SpilledRows append(const arrow::RecordBatch& rows);
};

}  // namespace hh
