#pragma once

#include <arrow/ipc/type_fwd.h>

#include "apps/node/api/api.hpp"
#include "apps/node/api/request_fields.hpp"
#include "runtime/engine/read/lookup.hpp"
#include "runtime/engine/read/row_scan.hpp"
#include "runtime/model/types/arrow_ipc.hpp"

namespace hh {

// How far a request's rows have been sent. Every node gives them in the same order, so any can go
// on from here. Clients only pass its text back, as `resume`.
struct ScanPosition {
  // From the request's `resume`, or else its `skip_rows`.
  static ScanPosition of(const RequestFields& fields, std::size_t parts);
  std::string text() const;

  std::size_t part = 0;      // An index in the request's parts.
  std::uint64_t passed = 0;  // Rows from the start of that part.
  std::uint64_t sent = 0;    // Rows in all responses, which count against `limit`.
};

Json describe_totals(const ReadTotals& totals, const std::string& node);

// A stream of one batch, whose metadata has the plan and the totals. There is nothing to resume.
void send_lookup(http::Response& response, const Schema& columns, const LookedUp& found,
                 const std::string& plan);

// A response of rows: an Arrow IPC stream that ends with a count.
class RowResponse {
 public:
  RowResponse(const Schema& columns, ScanPosition start, std::optional<std::uint64_t> limit,
              http::Response& response);

  bool full() const { return position_.sent >= limit_; }
  // Takes all rows from the start of the first part on. Groups have no part.
  void write(const arrow::RecordBatch& rows, std::optional<std::size_t> part);
  void end(Json totals);
  void fail(const Error& error);

 private:
  void append_empty(const std::string& key, const std::string& value);
  void send();

  std::shared_ptr<arrow::Schema> schema_;
  std::uint64_t skip_;
  ScanPosition position_;
  const std::uint64_t limit_;
  http::Response& response_;
  PieceStream pieces_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
  std::uint64_t rows_ = 0;
  std::int64_t bytes_sent_ = 0;
};

}  // namespace hh
