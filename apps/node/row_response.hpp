#pragma once

#include <arrow/ipc/type_fwd.h>

#include "apps/node/api.hpp"
#include "apps/node/request_fields.hpp"
#include "runtime/types/piece_stream.hpp"

namespace hh {

// A response of rows: an Arrow IPC stream that ends with a count. It applies the request's
// `skip_rows` and `limit`.
class RowResponse {
 public:
  RowResponse(const Schema& columns, const RequestFields& fields, http::Response& response);

  bool full() const { return rows_ == limit_; }
  void write(const arrow::RecordBatch& rows, std::optional<std::size_t> part);
  void end(Json totals);
  void fail(const Error& error);

 private:
  void append_empty(const std::string& key, const std::string& value);
  void send();

  std::shared_ptr<arrow::Schema> schema_;
  std::uint64_t skip_;
  const std::uint64_t limit_;
  http::Response& response_;
  PieceStream pieces_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
  std::uint64_t rows_ = 0;
  std::int64_t bytes_sent_ = 0;
};

}  // namespace hh
