#include "runtime/client/scan_plan.hpp"

#include <algorithm>

#include "runtime/client/cluster_client.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {
namespace {

nlohmann::json plan_request(const ScanOptions& options) {
  auto request = nlohmann::json::object();
  if (!options.where.empty()) request["where"] = options.where;
  if (options.columns) request["columns"] = *options.columns;
  if (!options.by.empty()) request["by"] = options.by;
  if (options.bucket) request["bucket"] = *options.bucket;
  if (options.version) request["version"] = *options.version;
  if (!options.as_of.empty()) request["as_of"] = options.as_of;
  return request;
}

void add_runs(const nlohmann::json& partition, std::uint64_t run_bytes,
              std::vector<PartRun>& runs) {
  const auto& parts = partition.at("parts");
  if (parts.empty()) return;
  if (!partition.contains("urls")) fail(Code::unsupported, "{}", older_node);
  constexpr std::uint64_t most_parts = 4096;  // Keeps a request far below the limit on bodies.
  const auto part_bytes = partition.at("bytes").get<std::uint64_t>() / parts.size() + 1;
  const auto length = std::clamp<std::uint64_t>(run_bytes / part_bytes, 1, most_parts);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i % length == 0) {
      runs.push_back({.urls = partition.at("urls").get<std::vector<std::string>>()});
    }
    runs.back().parts.push_back(parts[i].get<std::string>());
  }
}

}  // namespace

std::shared_ptr<arrow::Schema> described_schema(const nlohmann::json& columns) {
  Schema schema;
  for (const auto& column : columns) {
    auto& added = schema.columns.emplace_back();
    added.id = ColumnId{column.at("id").get<std::int32_t>()};
    added.name = column.at("name").get<std::string>();
    added.type = parse_type(column.at("type").get<std::string>());
  }
  return to_arrow(schema);
}

ScanPlan plan_scan(ClusterClient& cluster, const ScanOptions& options, std::uint64_t run_bytes) {
  const auto reply =
      cluster.post(cluster.table_path(options.table) + "/plan", plan_request(options));
  try {
    ScanPlan plan;
    reply.at("table").get_to(plan.table);
    reply.at("table_id").get_to(plan.table_id);
    reply.at("version").get_to(plan.version);
    reply.at("parts_total").get_to(plan.parts_total);
    for (const auto& [name, url] : reply.at("urls").items()) plan.nodes[url] = name;
    plan.credentials = cluster.credentials();
    plan.credentials.project = reply.value("acting_project", plan.credentials.project);
    plan.schema = described_schema(reply.at("columns"));
    for (const auto& partition : reply.at("partitions")) {
      plan.rows += partition.at("rows").get<std::uint64_t>();
      add_runs(partition, run_bytes, plan.runs);
    }
    return plan;
  } catch (const nlohmann::json::exception& error) {
    fail(Code::internal, "the node's scan plan is malformed: {}", error.what());
  }
}

}  // namespace hh
