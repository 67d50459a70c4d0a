#include "runtime/client/row_stream.hpp"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>

#include <nlohmann/json.hpp>

#include "runtime/client/scan_plan.hpp"
#include "runtime/client/status.hpp"
#include "runtime/model/types/arrow_ipc.hpp"
#include "runtime/net/http/error_body.hpp"

namespace hh {
namespace {

template <class T>
T from_stream(arrow::Result<T> result) {
  if (!result.ok()) throw error_of(result.status(), Code::unavailable);
  return std::move(result).ValueUnsafe();
}

ScanStats parse_end_marker(const std::string& text) {
  try {
    const auto end = nlohmann::json::parse(text);
    ScanStats stats;
    end.at("rows").get_to(stats.rows);
    end.at("parts_read").get_to(stats.parts_read);
    end.at("blocks_read").get_to(stats.blocks_read);
    end.at("bytes_read").get_to(stats.bytes_read);
    end.at("bytes_between_nodes").get_to(stats.bytes_between_nodes);
    stats.nodes.insert(end.at("node").get<std::string>());
    return stats;
  } catch (const nlohmann::json::exception& error) {
    fail(Code::internal, "the row stream's end marker is malformed: {}", error.what());
  }
}

}  // namespace

// A message's body goes from the socket into the buffer that its columns then share.
class RowStream::Body final : public arrow::io::InputStream {
 public:
  explicit Body(http::Call& call) : call_(call) {}

  arrow::Result<std::int64_t> Read(std::int64_t size, void* out) override {
    std::span left(static_cast<char*>(out), static_cast<std::size_t>(size));
    try {
      while (!left.empty()) {
        const std::size_t got = call_.read_some(left);
        if (got == 0) fail(Code::unavailable, "the row stream stops before its end marker");
        left = left.subspan(got);
      }
    } catch (...) {
      return to_status(current_error());
    }
    position_ += size;
    return size;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t size) override {
    if (size < 0 || static_cast<std::size_t>(size) > 4 * gib) {
      return arrow::Status::Invalid("a batch of rows is over the limit of 4 GiB");
    }
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, arrow::AllocateBuffer(size));
    ARROW_RETURN_NOT_OK(Read(size, buffer->mutable_data()));
    return buffer;
  }

  arrow::Status Close() override { return arrow::Status::OK(); }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  bool closed() const override { return false; }

 private:
  http::Call& call_;
  std::int64_t position_ = 0;
};

RowStream::RowStream(http::Call& call, std::shared_ptr<arrow::Schema> schema)
    : call_(call), schema_(std::move(schema)), body_(std::make_shared<Body>(call)) {}

RowStream::Event RowStream::next() {
  if (call_.status() != 200) return http::parse_error_body(call_.status(), call_.read_all(mib));
  if (!reader_) {
    const auto options = ipc_read_options();
    reader_ = from_stream(arrow::ipc::RecordBatchStreamReader::Open(body_, options));
  }
  const auto [batch, metadata] = from_stream(reader_->ReadNext());
  if (!batch) fail(Code::unavailable, "the row stream stops before its end marker");
  if (!metadata) fail(Code::internal, "a batch of rows has no metadata");
  if (const auto error = metadata->Get("hh.error"); error.ok()) {
    return http::parse_error_object(*error);
  }
  if (const auto end = metadata->Get("hh.end"); end.ok()) return parse_end_marker(*end);

  const auto resume = metadata->Get("hh.resume");
  if (!resume.ok()) fail(Code::unsupported, "{}", older_node);
  if (!batch->schema()->Equals(*schema_)) {
    fail(Code::internal, "the rows do not have the columns that the plan gave");
  }
  check(batch->Validate());
  return Rows{batch, *resume};
}

}  // namespace hh
