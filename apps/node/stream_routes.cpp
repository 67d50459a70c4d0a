#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>

#include <deque>

#include "apps/node/api.hpp"
#include "apps/node/request_fields.hpp"
#include "runtime/types/piece_stream.hpp"

namespace hh {
namespace {

// Rows of a lookup come a few to a block, and are sent together.
constexpr std::size_t send_bytes = 64 * kib;

struct PinnedParts {
  TableVersion table;
  std::vector<const Part*> parts;
};

// Needs no ZooKeeper when the node has the version, so a read that has begun can finish without it.
PinnedParts pin_parts(const Api& api, const RequestFields& fields) {
  const auto id = fields.text("table_id");
  const auto version = fields.count("version");
  const auto part_ids = fields.texts("parts");
  if (!id || !version || *version == 0 || !part_ids) {
    fail(Code::invalid,
         "the fields table_id, version and parts are required, as a plan gives them");
  }
  const HistoryRef history =
      api.wait(api.node().histories.load(TableId::parse(*id), Version{*version}));
  PinnedParts pinned{{history, history->snapshot(Version{*version})}, {}};
  for (const std::string& part_id : *part_ids) {
    const Part* part = pinned.table.snapshot->find(PartId::parse(part_id));
    if (part == nullptr) fail(Code::not_found, "version {} has no part {}", *version, part_id);
    pinned.parts.push_back(part);
  }
  return pinned;
}

// Answers to a stream's requests, in order, with a few asked ahead to keep the cores busy.
template <class Request>
class ReadAhead {
 public:
  ReadAhead(Api& api, std::function<std::optional<Request>()> next_request)
      : api_(api), next_request_(std::move(next_request)) {}
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead() { api_.reads_ahead -= asked_.size(); }

  std::optional<std::pair<Request, typename Request::Reply>> next() {
    const std::size_t cores = api_.node().env.cores;
    while (asked_.empty() || (asked_.size() <= cores && api_.reads_ahead < 4 * cores)) {
      auto request = next_request_();
      if (!request) break;
      asked_.emplace_back(*request, api_.actors().reader->ask(*request));
      ++api_.reads_ahead;
    }
    if (asked_.empty()) return std::nullopt;
    auto [request, answer] = std::move(asked_.front());
    asked_.pop_front();
    --api_.reads_ahead;
    return std::pair(std::move(request), api_.wait(answer));
  }

 private:
  Api& api_;
  std::function<std::optional<Request>()> next_request_;
  std::deque<std::pair<Request, Future<typename Request::Reply>>> asked_;
};

struct ReadTotals {
  std::uint64_t parts_read = 0;
  std::uint64_t blocks_read = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_between_nodes = 0;

  Json json(const Api& api) const {
    return {{"parts_read", parts_read},
            {"blocks_read", blocks_read},
            {"bytes_read", bytes_read},
            {"bytes_between_nodes", bytes_between_nodes},
            {"node", api.node().self.name}};
  }
};

// An Arrow IPC stream whose every batch carries one key of metadata.
class RowStream {
 public:
  RowStream(const Schema& columns, http::Response& response)
      : schema_(to_arrow(columns)), response_(response) {
    auto options = arrow::ipc::IpcWriteOptions::Defaults();
    options.use_threads = false;
    writer_ = unwrap(arrow::ipc::MakeStreamWriter(&pieces_, schema_, options));
    response_.start_stream("application/vnd.apache.arrow.stream");
  }

  void write(const arrow::RecordBatch& rows, std::size_t part) {
    append(rows, "hh.part", std::to_string(part));
    if (*pieces_.Tell() - sent_ >= static_cast<std::int64_t>(send_bytes)) send();
  }

  void end(const Json& totals) {
    append(*unwrap(arrow::RecordBatch::MakeEmpty(schema_)), "hh.end", totals.dump());
    check(writer_->Close());
    send();
    response_.finish();
  }

  void fail(const Error& error) {
    append(*unwrap(arrow::RecordBatch::MakeEmpty(schema_)), "hh.error", http::error_object(error));
    send();
    response_.abort();
  }

 private:
  void append(const arrow::RecordBatch& rows, const std::string& key, const std::string& value) {
    check(writer_->WriteRecordBatch(rows, arrow::key_value_metadata({key}, {value})));
  }
  void send() {
    sent_ = *pieces_.Tell();
    response_.write(pieces_.take());
  }

  std::shared_ptr<arrow::Schema> schema_;
  http::Response& response_;
  PieceStream pieces_;
  std::int64_t sent_ = 0;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

Bytes json_line(const std::string& json) { return Bytes::copy_of(json + "\n"); }

}  // namespace

void stream_rows(Api& api, const RequestFields& fields, http::Response& response) {
  const PinnedParts pinned = pin_parts(api, fields);
  const auto selection =
      std::make_shared<Selection>(fields.selection(pinned.table.snapshot->layout->schema));
  std::uint64_t skip = fields.count("skip_rows").value_or(0);
  const std::uint64_t limit =
      fields.count("limit").value_or(std::numeric_limits<std::uint64_t>::max());

  std::size_t next_part = 0;
  std::uint32_t next_block = 0;
  ReadAhead<ReadBlock> blocks(api, [&]() -> std::optional<ReadBlock> {
    if (next_part == pinned.parts.size()) return std::nullopt;
    ReadBlock request{pinned.table, pinned.parts[next_part], next_block, selection};
    if (++next_block >= request.part->blocks) {
      ++next_part;
      next_block = 0;
    }
    return request;
  });

  RowStream stream(selection->columns, response);
  ReadTotals totals;
  std::uint64_t rows = 0;
  std::size_t parts_begun = 0;
  std::size_t last_part_read = 0;
  try {
    while (rows < limit) {
      const auto read = blocks.next();
      if (!read) break;
      const auto& [request, reply] = *read;
      if (request.block == 0) ++parts_begun;
      totals.bytes_between_nodes += reply.bytes_between_nodes;
      if (reply.pruned) continue;
      if (std::exchange(last_part_read, parts_begun) != parts_begun) ++totals.parts_read;
      ++totals.blocks_read;
      totals.bytes_read += reply.block.bytes_read;

      const std::uint64_t matched = reply.block.rows ? reply.block.rows->num_rows() : 0;
      const std::uint64_t skipped = std::min(skip, matched);
      const std::uint64_t taken = std::min(matched - skipped, limit - rows);
      skip -= skipped;
      rows += taken;
      if (taken > 0) {
        stream.write(*reply.block.rows->Slice(static_cast<std::int64_t>(skipped),
                                              static_cast<std::int64_t>(taken)),
                     parts_begun - 1);
      } else if (response.peer_gone()) {
        return;
      }
    }
  } catch (...) {
    return stream.fail(current_error());
  }
  Json end = totals.json(api);
  end["rows"] = rows;
  stream.end(end);
}

void stream_ranges(Api& api, const RequestFields& fields, http::Response& response) {
  const PinnedParts pinned = pin_parts(api, fields);
  const Selection selection = fields.selection(pinned.table.snapshot->layout->schema);
  std::vector<ColumnId> columns;
  columns.reserve(selection.columns.columns.size());
  for (const Column& column : selection.columns.columns) columns.push_back(column.id);
  const bool paths = fields.flag("paths");

  std::size_t next_part = 0;
  ReadAhead<ReadRanges> parts(api, [&]() -> std::optional<ReadRanges> {
    if (next_part == pinned.parts.size()) return std::nullopt;
    return ReadRanges{pinned.table, pinned.parts[next_part++], columns, paths};
  });

  response.start_stream("application/octet-stream");
  ReadTotals totals;
  try {
    while (auto read = parts.next()) {
      auto& [request, reply] = *read;
      Json line{{"part", request.part->id.hex()},
                {"size", request.part->bytes},
                {"blocks", request.part->blocks},
                {"ranges", Json::array()}};
      for (const ByteRange& range : reply.ranges) {
        line["ranges"].push_back({range.offset, range.size});
        totals.bytes_read += range.size;
      }
      if (!reply.path.empty()) line["path"] = reply.path;
      ++totals.parts_read;
      totals.blocks_read += request.part->blocks;
      totals.bytes_between_nodes += reply.bytes_between_nodes;
      reply.bytes.insert(reply.bytes.begin(), json_line(line.dump()));
      response.write(reply.bytes);
    }
  } catch (...) {
    response.write(json_line(http::error_body(current_error())));
    return response.abort();
  }
  response.write(json_line(Json{{"end", totals.json(api)}}.dump()));
  response.finish();
}

}  // namespace hh
