#pragma once

#include "runtime/client/cluster_client.hpp"
#include "runtime/client/row_stream.hpp"

namespace hh {

// The rows that a table's versions have gained and lost, from one node. If that node is lost, the
// read fails, since another need not give the rows in the same order.
class ChangeScan {
 public:
  ChangeScan(ClusterAddress address, const std::string& table, std::uint64_t after,
             std::optional<std::uint64_t> until);

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }
  Batch next();  // Null at the end.

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::optional<http::Call> call_;
  std::optional<RowStream> stream_;
  std::uint64_t rows_ = 0;
};

}  // namespace hh
