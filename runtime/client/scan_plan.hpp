#pragma once

#include <arrow/type_fwd.h>
#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "hippos/options.hpp"
#include "runtime/net/http/call.hpp"

namespace hh {

class ClusterClient;

constexpr std::string_view older_node =
    "the node is older than this client; upgrade the nodes first";

// Consecutive parts of one partition, read with one request.
struct PartRun {
  std::vector<std::string> parts;
  std::vector<std::string> urls;  // In the order to try them.
};

struct ScanPlan {
  std::string table;
  std::string table_id;
  std::uint64_t version = 0;
  std::uint64_t parts_total = 0;
  std::uint64_t rows = 0;  // Of the planned parts, before the filter.
  std::shared_ptr<arrow::Schema> schema;
  std::vector<PartRun> runs;
  std::map<std::string, std::string> nodes;  // Their names, by URL.
  http::Credentials credentials;             // With the project that the plan was made in.
};

// Cuts the plan's partitions into runs of about `run_bytes` on disk.
ScanPlan plan_scan(ClusterClient& cluster, const ScanOptions& options, std::uint64_t run_bytes);

// Nodes report their work at a stream's end, so that of a broken stream counts only as its node
// and its rows.
struct ScanStats {
  std::uint64_t rows = 0;
  std::uint64_t parts_total = 0;
  std::uint64_t parts_read = 0;
  std::uint64_t blocks_read = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_between_nodes = 0;
  std::set<std::string> nodes;

  void add(const ScanStats& other) {
    rows += other.rows;
    parts_read += other.parts_read;
    blocks_read += other.blocks_read;
    bytes_read += other.bytes_read;
    bytes_between_nodes += other.bytes_between_nodes;
    nodes.insert(other.nodes.begin(), other.nodes.end());
  }
};

// From the `columns` of a node's reply.
std::shared_ptr<arrow::Schema> described_schema(const nlohmann::json& columns);

}  // namespace hh
