// Reads users' Arrow IPC files and streams.
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "runtime/input/arrow/batch_decoder.hpp"
#include "runtime/model/types/arrow_ipc.hpp"

namespace hh {
namespace {

// Nothing else checks the offsets in what an IPC file holds.
Batch validated(Batch rows) {
  if (rows) check_data(rows->ValidateFull());
  return rows;
}

class ArrowFileDecoder final : public BatchDecoder {
 public:
  explicit ArrowFileDecoder(Source& source)
      : reader_(unwrap_data(arrow::ipc::RecordBatchFileReader::Open(
            std::make_shared<SourceStream>(source), ipc_read_options()))) {
    schema = reader_->schema();
  }

  void start_at(std::size_t /*entry*/) override { next_ = 0; }
  Batch next() override {
    if (next_ == reader_->num_record_batches()) return nullptr;
    return validated(unwrap_data(reader_->ReadRecordBatch(next_++)));
  }
  double share_before(std::uint64_t /*row*/) const override {
    return std::max(next_ - 1.0, 0.0) / std::max(reader_->num_record_batches(), 1);
  }

 private:
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> reader_;
  int next_ = 0;
};

class ArrowStreamDecoder final : public BatchDecoder {
 public:
  explicit ArrowStreamDecoder(Source& source) : source_(source) {
    start_at(0);
    schema = reader_->schema();
  }

  void start_at(std::size_t /*entry*/) override {
    stream_ = std::make_shared<SourceStream>(source_);
    open_stream();
  }

  // Arrow takes the end of the bytes for the end of the stream, so a cut between batches would
  // pass. Streams may be joined end to end.
  Batch next() override {
    while (reader_) {
      if (Batch rows = unwrap_data(reader_->Next())) return done_ = position(), validated(rows);
      const std::uint64_t size = position() - done_;
      const Bytes mark = source_.read(position() - 4, 4);
      if (size == 0 || mark.view() != std::string_view("\0\0\0\0", 4)) {
        throw std::runtime_error("the Arrow stream has no end mark");
      }
      reader_.reset();
      if (position() < source_.size()) open_stream();
    }
    return nullptr;
  }

  double share_before(std::uint64_t /*row*/) const override {
    return static_cast<double>(done_) / static_cast<double>(source_.size());
  }

 private:
  std::uint64_t position() const { return *stream_->Tell(); }

  void open_stream() {
    reader_ = unwrap_data(arrow::ipc::RecordBatchStreamReader::Open(stream_, ipc_read_options()));
    if (schema && !schema->Equals(*reader_->schema())) {
      throw std::runtime_error("a stream with other columns follows the first");
    }
    done_ = position();
  }

  Source& source_;
  std::shared_ptr<SourceStream> stream_;
  std::shared_ptr<arrow::RecordBatchReader> reader_;
  std::uint64_t done_ = 0;  // The end of the last schema or batch.
};

}  // namespace

std::unique_ptr<BatchDecoder> make_arrow_file_decoder(Source& source) {
  return std::make_unique<ArrowFileDecoder>(source);
}

std::unique_ptr<BatchDecoder> make_arrow_stream_decoder(Source& source) {
  return std::make_unique<ArrowStreamDecoder>(source);
}

}  // namespace hh
