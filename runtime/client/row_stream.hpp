#pragma once

#include <memory>
#include <variant>

#include "runtime/client/scan_plan.hpp"
#include "runtime/model/types/arrow_bridge.hpp"
#include "runtime/net/http/call.hpp"

namespace arrow::ipc {
class RecordBatchStreamReader;
}

namespace hh {

// Decodes one response to POST /v1/scan.
class RowStream {
 public:
  struct Rows {
    Batch batch;
    std::string resume;  // With which any node goes on after these rows.
  };
  // Rows; or the end marker's figures; or the node's error. Nothing follows the last two.
  using Event = std::variant<Rows, ScanStats, Error>;

  RowStream(http::Call& call, std::shared_ptr<arrow::Schema> schema);

  // Throws if the stream is cut or malformed. Every batch returned before that is whole.
  Event next();

 private:
  class Body;

  http::Call& call_;
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<Body> body_;
  std::shared_ptr<arrow::ipc::RecordBatchStreamReader> reader_;
};

}  // namespace hh
