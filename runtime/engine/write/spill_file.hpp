// Rows that wait on disk because they are beyond a memory budget. All calls block.
#pragma once

#include <memory>

#include "runtime/base/disk.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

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
