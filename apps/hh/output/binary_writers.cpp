#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/writer.h>

#include "apps/hh/output/row_writer.hpp"
#include "runtime/client/status.hpp"
#include "runtime/model/types/arrow_bridge.hpp"
#include "runtime/model/types/arrow_ipc.hpp"

namespace hh::cli {
namespace {

class SinkStream final : public arrow::io::OutputStream {
 public:
  explicit SinkStream(RowWriter::Sink sink) : sink_(std::move(sink)) {}

  using OutputStream::Write;
  arrow::Status Write(const void* data, std::int64_t size) override {
    try {
      if (sink_) sink_({static_cast<const char*>(data), static_cast<std::size_t>(size)});
    } catch (...) {
      return to_status(current_error());
    }
    position_ += size;
    return arrow::Status::OK();
  }
  arrow::Status Close() override { return arrow::Status::OK(); }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  bool closed() const override { return false; }

  void discard_the_rest() { sink_ = nullptr; }

 private:
  RowWriter::Sink sink_;
  std::int64_t position_ = 0;
};

class ArrowWriter final : public RowWriter {
 public:
  ArrowWriter(const Schema& schema, Sink sink)
      : writer_(unwrap(arrow::ipc::MakeStreamWriter(std::make_shared<SinkStream>(std::move(sink)),
                                                    schema, ipc_write_options()))) {}

  void write(const arrow::RecordBatch& batch) override {
    check(writer_->WriteRecordBatch(batch), Code::io);
  }
  void finish() override { check(writer_->Close(), Code::io); }

 private:
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

class ParquetWriter final : public RowWriter {
 public:
  ParquetWriter(const Schema& schema, Sink sink)
      : stream_(std::make_shared<SinkStream>(std::move(sink))) {
    const auto properties = parquet::WriterProperties::Builder()
                                .compression(arrow::Compression::SNAPPY)
                                ->enable_page_checksum()
                                ->enable_store_decimal_as_integer()
                                ->build();
    writer_ = unwrap(parquet::arrow::FileWriter::Open(*schema, arrow::default_memory_pool(),
                                                      stream_, properties),
                     Code::io);
  }
  // Parquet's destructor writes a footer, which would make a failed scan look like a whole file.
  ~ParquetWriter() override { stream_->discard_the_rest(); }

  void write(const arrow::RecordBatch& batch) override {
    if (group_bytes_ > 64 * mib) {
      check(writer_->NewBufferedRowGroup(), Code::io);
      group_bytes_ = 0;
    }
    group_bytes_ += static_cast<std::size_t>(arrow::util::TotalBufferSize(batch));
    check(writer_->WriteRecordBatch(batch), Code::io);
  }
  void finish() override { check(writer_->Close(), Code::io); }

 private:
  std::shared_ptr<SinkStream> stream_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  std::size_t group_bytes_ = 0;
};

}  // namespace

std::unique_ptr<RowWriter> parquet_writer(const RowWriter::Schema& schema,
                                          RowWriter::Target target) {
  return std::make_unique<ParquetWriter>(schema, std::move(target.sink));
}
std::unique_ptr<RowWriter> arrow_writer(const RowWriter::Schema& schema, RowWriter::Target target) {
  return std::make_unique<ArrowWriter>(schema, std::move(target.sink));
}

}  // namespace hh::cli
