// Reading a version: its rows, changes, groups or Parquet bytes, a preview, and its hold.
#include <arrow/record_batch.h>

#include <thread>

#include "apps/node/api/row_response.hpp"
#include "apps/node/routes/routes.hpp"
#include "runtime/engine/change/change_feed.hpp"
#include "runtime/engine/read/row_scan.hpp"
#include "runtime/model/types/json_text.hpp"
#include "runtime/net/http/connection.hpp"
#include "runtime/query/grouping.hpp"

namespace hh {
namespace {

constexpr std::chrono::seconds time_to_renew_hold{3};

Bytes json_line(const std::string& json) { return Bytes::copy_of(json + "\n"); }

std::vector<Slice> requested_parts(Exchange& x) {
  const auto ids = x.fields().texts("parts");
  if (!ids) fail(Code::invalid, "the fields table_id, version and parts are required");
  x.table = x.api.wait(knowing_parts(x.api.node(), x.table, *ids));
  std::vector<Slice> parts;
  for (const std::string& name : *ids) parts.push_back(Slice::named(name, x.table));
  return parts;
}

// The rows of the request's table, for this thread.
class Rows {
 public:
  Rows(const Exchange& x, std::vector<Slice> parts, Selection selection, ReadTotals& totals)
      : api_(x.api),
        scan_(api_.node(), *api_.actors().reader,
              {x.table, std::move(parts), std::move(selection), Pace::ahead,
               x.still_reading(x.table)},
              totals) {}

  Batch next() { return api_.wait(scan_.next(), Api::any_time); }
  std::size_t part() const { return scan_.part(); }

 private:
  const Api& api_;
  RowScan scan_;
};

Grouping parse_grouping(const RequestFields& fields, const Schema& schema) {
  constexpr std::size_t min_memory_bytes = 64 * kib;
  Grouping grouping{fields.columns("group_by", schema).value_or(Schema{})};
  for (const RequestFields& aggregate : fields.objects("aggregates")) {
    std::optional<Column> column;
    if (const auto name = aggregate.text("column")) column = schema.column(*name);
    grouping.aggregates.push_back(
        Aggregate::parse(aggregate.text("function").value_or(""), column));
  }
  if (grouping.keys.columns.empty() && grouping.aggregates.empty()) {
    fail(Code::invalid, "give group_by, aggregates or both");
  }
  // It decides the rows' order, which must be the same on every node, whatever its budget.
  grouping.memory_bytes = std::clamp(fields.count("memory_bytes").value_or(grouping.memory_bytes),
                                     min_memory_bytes, grouping.memory_bytes);
  return grouping;
}

// Texts, since JavaScript would round a large number.
Json previewed_row(const arrow::RecordBatch& batch, std::int64_t row, std::size_t& bytes) {
  constexpr std::size_t most_value_bytes = 1000;
  Json values = Json::array();
  ValueText texts;
  for (const auto& data : batch.column_data()) {
    const ColumnText column(*data);
    if (column.is_null(row)) {
      values.emplace_back();
    } else {
      const std::string_view text = texts.of(column, row);
      values.push_back(fmt::format("{}{}", text.substr(0, most_value_bytes),
                                   text.size() > most_value_bytes ? "..." : ""));
      bytes += std::min(text.size(), most_value_bytes);
    }
    bytes += sizeof(Json);
  }
  return values;
}

Json preview_rows(Exchange& x) {
  constexpr std::uint64_t most_rows = 1000;
  const std::uint64_t limit = x.number("limit").value_or(20);
  if (limit > most_rows) fail(Code::invalid, "a preview has at most {} rows", most_rows);
  const Schema& schema = x.table.snapshot->layout->schema;
  ReadTotals totals;
  Rows blocks(x, slices_of(*x.table.snapshot), {schema, {}, schema}, totals);
  Json rows = Json::array();
  std::size_t bytes = 0;
  const auto has_room = [&] { return rows.size() < limit && bytes < 4 * mib; };
  while (const Batch block = has_room() ? blocks.next() : nullptr) {
    for (std::int64_t row = 0; row < block->num_rows() && has_room(); ++row)
      rows.push_back(previewed_row(*block, row, bytes));
  }
  return {{"version", raw(x.table.snapshot->commit.version)},
          {"columns", describe_columns(schema)},
          {"rows", std::move(rows)}};
}

void hold_version(Exchange& x) {
  const Commit commit = x.table.snapshot->commit;
  if (x.fields().flag("planned")) {
    x.api.node().holds->note_plan(commit.table, commit.version, x.api.node().env.clock.now());
    return x.response.send(200, "application/jsonl", "{}\n");
  }
  const Holds::Hold hold = x.fields().flag("resume")
                               ? x.table.hold
                               : x.api.node().holds->take(commit.table, commit.version);
  if (!hold) {
    fail(Code::not_found, "version {} of table {} has expired", raw(commit.version),
         commit.name.full());
  }
  x.table = {};  // Only the hold is kept: the history may be replaced while it lasts.
  http::Response& response = x.response;
  response.start_stream("application/jsonl");
  // A frozen client's machine goes on taking the lines, so only a new request shows that it lives.
  const http::Deadline lease(std::chrono::seconds(x.api.settings().actors.client_timeout_s));
  while (!lease.passed()) {
    x.rights().require_reader(commit.table, commit.name);
    response.write(json_line("{}"));
    if (response.peer_gone(http::Millis(500)) || !x.api.is_open()) return response.abort();
  }
  response.finish();
  std::this_thread::sleep_for(time_to_renew_hold);
}

void stream_rows(Exchange& x) {
  std::vector<Slice> parts = requested_parts(x);
  const Selection selection = x.fields().selection(x.table.snapshot->layout->schema);
  const ScanPosition start = ScanPosition::of(x.fields(), parts.size());
  parts.erase(parts.begin(), parts.begin() + static_cast<std::ptrdiff_t>(start.part));
  RowResponse stream(selection.columns, start, x.fields().count("limit"), x.response);
  ReadTotals totals;
  try {
    Rows matching(x, std::move(parts), selection, totals);
    while (const Batch rows = stream.full() ? nullptr : matching.next())
      stream.write(*rows, start.part + matching.part());
  } catch (...) {
    stream.fail(current_error());
    throw;
  }
  stream.end(describe_totals(totals, x.api.node().self.name));
}

void stream_changes(Exchange& x) {
  ChangeFeed feed(x.api.node(), *x.api.actors().reader, x.table,
                  Version{x.fields().required_count("after")}, x.grant, x.still_reading(x.table));
  RowResponse stream(feed.columns(), {}, std::nullopt, x.response);
  ReadTotals totals;
  try {
    while (const Batch rows = x.api.wait(feed.next(totals), Api::any_time)) {
      x.still_reading(x.table)();
      stream.write(*rows, std::nullopt);
    }
  } catch (...) {
    stream.fail(current_error());
    throw;
  }
  stream.end(describe_totals(totals, x.api.node().self.name));
}

void stream_groups(Exchange& x) {
  const std::vector<Slice> parts = requested_parts(x);
  const Schema& schema = x.table.snapshot->layout->schema;
  const Grouping grouping = parse_grouping(x.fields(), schema);
  Selection selection = x.fields().selection(schema);
  selection.columns = grouping.input();

  RowResponse stream(grouping.output(), ScanPosition::of(x.fields(), 0), x.fields().count("limit"),
                     x.response);
  ReadTotals totals;
  const ClaimRef memory = x.api.node().memory.claim();
  const auto read = [&]() -> NextRows {
    return [rows = std::make_shared<Rows>(x, parts, selection, totals)] { return rows->next(); };
  };
  try {
    group_rows(grouping, {read, [&](const Batch& rows) { stream.write(*rows, std::nullopt); },
                          [&](std::size_t bytes) { memory->resize(bytes); }});
  } catch (...) {
    stream.fail(current_error());
    throw;
  }
  stream.end(describe_totals(totals, x.api.node().self.name));
}

void stream_ranges(Exchange& x) {
  http::Response& response = x.response;
  const std::vector<Slice> parts = requested_parts(x);
  const Selection selection = x.fields().selection(x.table.snapshot->layout->schema);
  std::vector<ColumnId> columns;
  columns.reserve(selection.columns.columns.size());
  for (const Column& column : selection.columns.columns) columns.push_back(column.id);

  const std::vector<std::string> names = x.fields().texts("parts").value();
  std::size_t next_part = 0;
  ReadAhead<ReadRanges> reads(
      x.api.node(), *x.api.actors().reader, Pace::ahead, [&]() -> std::optional<ReadRanges> {
        if (next_part == parts.size()) return std::nullopt;
        return ReadRanges{x.table, parts[next_part++], columns, !x.grant.role};
      });
  const auto check_reader = x.still_reading(x.table);

  response.start_stream("application/octet-stream");
  ReadTotals totals;
  try {
    while (auto read = x.api.wait(reads.next(), Api::any_time)) {
      check_reader();
      auto& [request, reply] = *read;
      const std::uint32_t blocks =
          reply.encoded ? reply.encoded->blocks : request.slice.part->blocks;
      Json line{{"part", names.at(totals.parts_read)},
                {"size", reply.file_bytes},
                {"blocks", blocks},
                {"ranges", Json::array()}};
      for (const ByteRange& range : reply.ranges) {
        line["ranges"].push_back({range.offset, range.size});
        totals.bytes_read += range.size;
      }
      ++totals.parts_read;
      totals.blocks_read += blocks;
      totals.bytes_between_nodes += reply.bytes_between_nodes;
      reply.bytes.insert(reply.bytes.begin(), json_line(line.dump()));
      response.write(reply.bytes);
    }
  } catch (...) {
    if (!response.is_cut()) response.write(json_line(http::error_body(current_error())));
    response.abort();
    throw;
  }
  response.write(json_line(Json{{"end", describe_totals(totals, x.api.node().self.name)}}.dump()));
  response.finish();
}

}  // namespace

Handlers stream_handlers() {
  return {
      {"previewTable", as_json<preview_rows>},
      {"holdVersion", hold_version},
      {"scan", stream_rows},
      {"readRanges", stream_ranges},
      {"aggregate", stream_groups},
      {"readChanges", stream_changes},
  };
}

}  // namespace hh
