#include "runtime/client/change_scan.hpp"

#include <arrow/record_batch.h>

#include <nlohmann/json.hpp>

#include "runtime/client/scan_plan.hpp"

namespace hh {

ChangeScan::ChangeScan(ClusterAddress address, const std::string& table, std::uint64_t after,
                       std::optional<std::uint64_t> until) {
  ClusterClient cluster(std::move(address));
  const std::string path = cluster.table_path(table);
  const nlohmann::json described =
      cluster.get(until ? fmt::format("{}?version={}", path, *until) : path);
  nlohmann::json columns = described.at("columns");
  columns.push_back({{"id", 0}, {"name", "_change"}, {"type", "string"}});
  columns.push_back({{"id", 0}, {"name", "_version"}, {"type", "int64"}});
  schema_ = described_schema(columns);

  const nlohmann::json request{{"after", after}, {"version", described.at("version")}};
  call_.emplace(http::Endpoint::parse_url(cluster.current_url()),
                http::Outgoing{"POST", path + "/changes", cluster.credentials(), request.dump()},
                http::Patience());
  stream_.emplace(*call_, schema_);
}

Batch ChangeScan::next() {
  RowStream::Event event = stream_.value().next();
  if (const auto* error = std::get_if<Error>(&event)) throw Error(*error);
  if (const auto* rows = std::get_if<RowStream::Rows>(&event)) {
    rows_ += rows->batch->num_rows();
    return rows->batch;
  }
  if (const std::uint64_t sent = std::get<ScanStats>(event).rows; sent != rows_)
    fail(Code::corrupt, "the node sent {} rows, but {} arrived", sent, rows_);
  return nullptr;
}

}  // namespace hh
