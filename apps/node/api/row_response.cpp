#include "apps/node/api/row_response.hpp"

#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>

#include <sstream>

#include "apps/node/api/exchange.hpp"
#include "runtime/model/types/arrow_ipc.hpp"

namespace hh {
namespace {

// Rows of a lookup come a few to a block, and are sent together.
constexpr std::int64_t send_bytes = 64 * kib;
constexpr std::string_view stream_type = "application/vnd.apache.arrow.stream";

}  // namespace

ScanPosition ScanPosition::of(const RequestFields& fields, std::size_t parts) {
  const auto resume = fields.text("resume");
  if (!resume) return {.passed = fields.count("skip_rows").value_or(0)};
  ScanPosition position;
  std::istringstream(*resume) >> position.part >> position.passed >> position.sent;
  if (position.text() != *resume || position.part > parts)
    fail(Code::invalid, "resume is not a text that a node gave for this request");
  return position;
}

std::string ScanPosition::text() const { return fmt::format("{} {} {}", part, passed, sent); }

Json describe_totals(const ReadTotals& totals, const std::string& node) {
  return {{"parts_read", totals.parts_read},
          {"blocks_read", totals.blocks_read},
          {"bytes_read", totals.bytes_read},
          {"bytes_between_nodes", totals.bytes_between_nodes},
          {"node", node}};
}

void send_lookup(http::Response& response, const Schema& columns, const LookedUp& found,
                 const std::string& plan) {
  const Batch rows =
      found.rows ? found.rows : unwrap(arrow::RecordBatch::MakeEmpty(to_arrow(columns)));
  Json totals = describe_totals(found.totals, found.node);
  totals["rows"] = rows->num_rows();
  PieceStream pieces;
  const auto writer =
      unwrap(arrow::ipc::MakeStreamWriter(&pieces, rows->schema(), ipc_write_options()));
  check(writer->WriteRecordBatch(
      *rows, arrow::key_value_metadata({"hh.plan", "hh.end"}, {plan, totals.dump()})));
  check(writer->Close());
  response.send(200, stream_type, Packet{{}, pieces.take()}.joined_attachment().view());
}

RowResponse::RowResponse(const Schema& columns, ScanPosition start,
                         std::optional<std::uint64_t> limit, http::Response& response)
    : schema_(to_arrow(columns)),
      skip_(start.passed),
      position_{start.part, 0, start.sent},
      limit_(limit.value_or(std::numeric_limits<std::uint64_t>::max())),
      response_(response) {
  const auto options = ipc_write_options();
  writer_ = unwrap(arrow::ipc::MakeStreamWriter(&pieces_, schema_, options));
  response_.start_stream(stream_type);
}

void RowResponse::write(const arrow::RecordBatch& rows, std::optional<std::size_t> part) {
  if (full()) return;
  const std::uint64_t offered = rows.num_rows();
  const std::uint64_t skipped = std::min(skip_, offered);
  const std::uint64_t taken = std::min(offered - skipped, limit_ - position_.sent);
  if (part && std::exchange(position_.part, *part) != *part) position_.passed = 0;
  position_.passed += skipped + taken;
  position_.sent += taken;
  skip_ -= skipped;
  rows_ += taken;
  if (taken == 0) return;
  const auto metadata = arrow::key_value_metadata({"hh.resume"}, {position_.text()});
  if (part) metadata->Append("hh.part", std::to_string(*part));
  check(writer_->WriteRecordBatch(
      *rows.Slice(static_cast<std::int64_t>(skipped), static_cast<std::int64_t>(taken)), metadata));
  if (*pieces_.Tell() - bytes_sent_ >= send_bytes) send();
}

void RowResponse::end(Json totals) {
  totals["rows"] = rows_;
  append_empty("hh.end", totals.dump());
  check(writer_->Close());
  send();
  response_.finish();
}

void RowResponse::fail(const Error& error) {
  if (response_.is_cut()) return;
  append_empty("hh.error", http::error_object(error));
  send();
  response_.abort();
}

void RowResponse::append_empty(const std::string& key, const std::string& value) {
  check(writer_->WriteRecordBatch(*unwrap(arrow::RecordBatch::MakeEmpty(schema_)),
                                  arrow::key_value_metadata({key}, {value})));
}

void RowResponse::send() {
  bytes_sent_ = *pieces_.Tell();
  response_.write(pieces_.take());
}

}  // namespace hh
