#include "test/runtime/client/mock_cluster.hpp"

#include <arrow/array/builder_primitive.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>

#include <array>
#include <nlohmann/json.hpp>

#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {
namespace {

using nlohmann::json;

// Part i holds the values from part_starts[i] up to part_starts[i + 1]. Part 1 is empty.
constexpr std::array<std::int64_t, 6> part_starts{0, 7, 7, 12, 13, MockCluster::rows};

class StreamBuilder {
 public:
  void add(std::int64_t from, std::int64_t to, const std::string& key, const std::string& value) {
    arrow::Int64Builder values;
    for (auto i = from; i < to; ++i) check(values.Append(i));
    const auto batch = arrow::RecordBatch::Make(schema_, to - from, {unwrap(values.Finish())});
    check(writer_->WriteRecordBatch(*batch, arrow::key_value_metadata({key}, {value})));
  }
  Bytes finish() {
    check(writer_->Close());
    return from_arrow(unwrap(sink_->Finish()));
  }

 private:
  std::shared_ptr<arrow::Schema> schema_ = to_arrow(Schema{{{ColumnId{1}, "n", {Kind::int64}}}});
  std::shared_ptr<arrow::io::BufferOutputStream> sink_ =
      unwrap(arrow::io::BufferOutputStream::Create());
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_ =
      unwrap(arrow::ipc::MakeStreamWriter(sink_, schema_));
};

Bytes encode_rows(int node, const json& request, const ScanFault& fault) {
  StreamBuilder stream;
  // Its place is the next value, and the rows that were sent before this response.
  const json place = json::parse(request.value("resume", "[0, 0]"));
  const auto before = place[1].get<std::int64_t>();
  const auto limit = request.value<std::int64_t>("limit", std::int64_t{MockCluster::rows}) - before;
  std::int64_t sent = 0;
  int batch = 0;
  for (const json& id : request["parts"]) {
    const auto part = std::stoul(id.get<std::string>());
    auto from = std::max(part_starts[part], place[0].get<std::int64_t>());
    for (; from < part_starts[part + 1] && sent < limit; ++batch) {
      if (fault.error_at_batch == batch) {
        stream.add(0, 0, "hh.error", http::error_object({Code::unavailable, "cell (3,5) is lost"}));
        return stream.finish();
      }
      // Nodes agree on the rows' order, not on where batches end.
      const auto size =
          std::min({std::int64_t{3} + node, part_starts[part + 1] - from, limit - sent});
      if (fault.lose_batch != batch || !fault.lose_count_too) sent += size;
      if (fault.lose_batch != batch) {
        stream.add(from, from + size, fault.is_old ? "hh.part" : "hh.resume",
                   json{from + size, before + sent}.dump());
      }
      from += size;
    }
  }
  const json end{{"rows", sent},     {"parts_read", request["parts"].size()},
                 {"blocks_read", 1}, {"bytes_between_nodes", 0},
                 {"bytes_read", 10}, {"node", "node" + std::to_string(node)}};
  stream.add(0, 0, "hh.end", end.dump());
  return stream.finish();
}

}  // namespace

MockCluster::MockCluster() {
  for (int node = 0; node < 3; ++node) {
    const auto route = [this, node](const http::Request& request, http::Response& response) {
      if (request.path.back() == "scan") return scan(node, request, response);
      if (request.path.back() == "holds") {
        response.start_stream("application/jsonl");
        while (!response.peer_gone(http::Millis(100))) response.write(Bytes::copy_of("{}\n"));
        return;
      }
      if (request.path.at(2) != "default.t") fail(Code::not_found, "no table {}", request.path[2]);
      response.send(200, http::json_type, plan());
    };
    servers_.push_back(std::make_unique<http::Server>("127.0.0.1", 0, route));
    urls.push_back(http::Endpoint{"127.0.0.1", servers_.back()->port()}.url());
  }
}

ClusterAddress MockCluster::address() const { return {urls, "token"}; }

std::string MockCluster::plan() const {
  auto plan = json::parse(R"({"table": "default.t", "table_id": "1", "version": 1, "parts_total": 5,
    "columns": [{"id": 1, "name": "n", "type": "int64"}],
    "partitions": [{"parts": ["0", "1", "2"], "rows": 12, "bytes": 300},
                   {"parts": ["3", "4"], "rows": 12, "bytes": 200}]})");
  for (std::size_t i = 0; i < urls.size(); ++i) plan["urls"]["node" + std::to_string(i)] = urls[i];
  plan["partitions"][0]["urls"] = urls;
  plan["partitions"][1]["urls"] = json::array({urls[1], urls[0], urls[2]});
  return plan.dump();
}

void MockCluster::scan(int node, const http::Request& request, http::Response& response) {
  const auto what = fault(node);
  if (what.refusal) throw *what.refusal;
  const auto body = json::parse(request.body);
  if (body.contains("resume")) ++resumed;
  const auto bytes = encode_rows(node, body, what);
  const bool cut = what.cut_at_byte.value_or(bytes.size()) < bytes.size();
  if (cut) ++cuts;
  response.start_stream("application/vnd.apache.arrow.stream");
  response.write(cut ? bytes.slice(0, *what.cut_at_byte) : bytes);
  if (cut && !what.cut_politely) return response.abort();
  response.finish();
}

}  // namespace hh
