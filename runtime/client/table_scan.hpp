#pragma once

#include <arrow/record_batch.h>

#include <memory>

#include "hippos/options.hpp"
#include "runtime/base/bytes.hpp"
#include "runtime/client/scan_plan.hpp"
#include "runtime/client/status.hpp"
#include "runtime/net/http/call.hpp"

namespace hh {

// Partitions are read as short runs of parts, so that several requests can be under way, and rows
// still come in the plan's order, within `streams` times `run_buffer_bytes` of memory.
struct ScanTuning {
  std::size_t streams = 4;
  std::uint64_t run_bytes = 4 * mib;        // On disk.
  std::size_t run_buffer_bytes = 24 * mib;  // Decoded. A run's reader waits when this is full.
  http::Patience patience;
};

// The rows of one version of a table. Ends only after the last row; any other outcome is a status
// that error_of() turns back into an Error. Use it from one thread at a time.
class TableScan final : public arrow::RecordBatchReader {
 public:
  // Plans the scan, throwing if that fails, and starts to read.
  TableScan(ClusterAddress cluster, const ScanOptions& options, ScanTuning tuning = {});
  ~TableScan() override;

  std::shared_ptr<arrow::Schema> schema() const override;
  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override;
  arrow::Status Close() override;

  const std::string& acting_project() const;
  ScanStats stats() const;  // Complete once the last row has been read.

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Reads no more than the filter needs.
std::uint64_t count_rows(ClusterAddress cluster, ScanOptions options);

}  // namespace hh
