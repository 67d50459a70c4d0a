// What BatchFile asks of each format, and what the formats share.
#pragma once

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <cstring>
#include <memory>
#include <stdexcept>
#include <vector>

#include "runtime/input/arrow/memory_allowance.hpp"
#include "runtime/input/arrow/old_calendar.hpp"
#include "runtime/input/source/source.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh {

// Its methods may throw anything.
class BatchDecoder {
 public:
  virtual ~BatchDecoder() = default;
  virtual void start_at(std::size_t entry) = 0;              // An index into `entry_rows`.
  virtual Batch next() = 0;                                  // Null at the end.
  virtual double share_before(std::uint64_t row) const = 0;  // Of the file's bytes, roughly.

  // The types that the writer meant. A timestamp may have a zone here that it lacks in the batches.
  std::shared_ptr<arrow::Schema> schema;
  std::vector<std::uint64_t> entry_rows{0};
  OldCalendar calendar;

  // For a decoder that takes its memory from MemoryAllowance::pool().
  static constexpr std::int64_t usual_batch_rows = 16384;
  std::int64_t most_batch_rows = usual_batch_rows;  // Counts from the start of the next entry.
  std::uint64_t page_bytes = 0;  // The most that an entry's pages and dictionaries can take.
};

// The source must outlive the decoder.
std::unique_ptr<BatchDecoder> make_parquet_decoder(Source& source);
std::unique_ptr<BatchDecoder> make_orc_decoder(Source& source);
std::unique_ptr<BatchDecoder> make_arrow_file_decoder(Source& source);
std::unique_ptr<BatchDecoder> make_arrow_stream_decoder(Source& source);

// Arrow's failures, which BatchFile puts down to the file.
inline void check_data(const arrow::Status& status) {
  if (status.IsOutOfMemory()) throw std::bad_alloc();
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class T>
T unwrap_data(arrow::Result<T> result) {
  check_data(result.status());
  return std::move(result).ValueUnsafe();
}

class SourceStream final : public arrow::io::RandomAccessFile {
 public:
  explicit SourceStream(Source& source) : source_(source) {}

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t size) override {
    if (size < 0 || position_ < 0) return arrow::Status::Invalid("a size or an offset is negative");
    try {
      auto buffer = to_arrow(source_.read(position_, size));
      position_ += buffer->size();
      return buffer;
    } catch (const Error& error) {
      return arrow::Status::IOError(error.what());
    }
  }
  arrow::Result<std::int64_t> Read(std::int64_t size, void* out) override {
    ARROW_ASSIGN_OR_RAISE(const auto buffer, Read(size));
    if (buffer->size() > 0) std::memcpy(out, buffer->data(), buffer->size());
    return buffer->size();
  }
  arrow::Status Seek(std::int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Result<std::int64_t> GetSize() override {
    return static_cast<std::int64_t>(source_.size());
  }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  Source& source_;
  std::int64_t position_ = 0;
};

}  // namespace hh
