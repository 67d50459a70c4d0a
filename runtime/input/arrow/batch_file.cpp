#include "runtime/input/arrow/batch_file.hpp"

#include <arrow/record_batch.h>

#include <algorithm>
#include <optional>

#include "runtime/base/text.hpp"
#include "runtime/input/arrow/batch_decoder.hpp"
#include "runtime/input/format.hpp"

namespace hh {

namespace {

constexpr std::uint64_t no_allowance_limit = std::uint64_t{1} << 60;

// Returns false if the work needs more than `bytes` of memory.
template <class Work>
bool run_explained(Source& source, std::uint64_t bytes, Work work) {
  const MemoryAllowance allowance(bytes);
  try {
    work();
    return true;
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    if (allowance.exceeded()) return false;
    if (allowance.system_refused() || dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
      fail(Code::busy, "out of memory while reading {}; free some, or write it in smaller batches",
           source.name());
    }
    source.read(0, 1);  // A file that has changed or cannot be read is not a damaged one.
    const std::string_view cause = error.what();
    fail(Code::invalid, "{} is cut short or damaged, so copy or write it again: {}", source.name(),
         in_quotes(cause.substr(0, cause.find('\n'))));
  }
}

std::unique_ptr<BatchDecoder> open_decoder(InputFile& file) {
  if (file.kind == FileKind::parquet) return make_parquet_decoder(file.source);
  if (file.kind == FileKind::orc) return make_orc_decoder(file.source);
  if (file.kind == FileKind::arrow_file) return make_arrow_file_decoder(file.source);
  return make_arrow_stream_decoder(file.source);
}

}  // namespace

BatchFile::BatchFile(InputFile& file) : source_(file.source) {
  if (!run_explained(source_, no_allowance_limit, [&] { decoder_ = open_decoder(file); })) {
    fail(Code::invalid, "{} is damaged: it states an impossible size", source_.name());
  }
}

BatchFile::~BatchFile() { source_.close(); }

const arrow::Schema& BatchFile::schema() const { return *decoder_->schema; }
std::vector<std::uint64_t> BatchFile::entry_rows() const { return decoder_->entry_rows; }

void BatchFile::seek(std::uint64_t row) { must_restart_ |= std::exchange(row_, row) != row; }

void BatchFile::start_before(std::uint64_t row) {
  const auto& entries = decoder_->entry_rows;
  const auto entry = std::ranges::upper_bound(entries, row) - 1;
  run_explained(source_, no_allowance_limit, [&] { decoder_->start_at(entry - entries.begin()); });
  decoded_rows_ = *entry;
  rest_ = nullptr;
}

Batch BatchFile::peek(std::int64_t most_rows) {
  // A publish tries again when memory has run out, and a decoder that threw has lost its place.
  if (std::exchange(must_restart_, true)) start_before(row_);
  const bool found = fill();
  must_restart_ = false;
  return found ? rest_->Slice(0, most_rows) : nullptr;
}

// Returns false at the end.
bool BatchFile::fill() {
  while (!rest_ || rest_->num_rows() == 0) {
    rest_ = nullptr;
    const Batch rows = decode_more();
    if (!rows && decoded_rows_ < row_) {
      fail(Code::invalid, "{} has fewer rows than it states", source_.name());
    }
    if (!rows) return false;
    const std::uint64_t first = std::exchange(decoded_rows_, decoded_rows_ + rows->num_rows());
    if (decoded_rows_ <= row_) continue;
    try {
      rest_ = in_todays_calendar(rows, schema(), decoder_->calendar)->Slice(row_ - first);
    } catch (const Error& error) {
      throw error.within(source_.name());
    }
  }
  return true;
}

Batch BatchFile::decode_more() {
  if (decoded_rows_ > crowded_row_ &&
      std::ranges::binary_search(decoder_->entry_rows, decoded_rows_)) {
    decoder_->most_batch_rows = BatchDecoder::usual_batch_rows;
  }
  Batch rows;
  while (!run_explained(source_, allowance_bytes_, [&] { rows = decoder_->next(); })) make_room();
  return rows;
}

// Takes fewer rows at a time. If even one is too many, it is a long row or the file's pages that
// need the memory, and the allowance grows.
void BatchFile::make_room() {
  crowded_row_ = row_;
  if (decoder_->most_batch_rows > 1) {
    decoder_->most_batch_rows = std::max<std::int64_t>(decoder_->most_batch_rows / 4, 1);
  } else if (allowance_bytes_ / 4 < csv::max_record_bytes + decoder_->page_bytes) {
    allowance_bytes_ *= 4;
    decoder_->most_batch_rows = BatchDecoder::usual_batch_rows;
  } else {
    fail(Code::invalid, "{} row {}: the row is longer than the limit of {} MiB", source_.name(),
         decoded_rows_ + 1, csv::max_record_bytes / mib);
  }
  start_before(row_);
}

void BatchFile::skip(std::int64_t rows) {
  rest_ = rest_->Slice(rows);
  row_ += static_cast<std::uint64_t>(rows);
}

std::uint64_t BatchFile::bytes_done() const {
  const double share = std::clamp(decoder_->share_before(row_), 0.0, 1.0);
  return static_cast<std::uint64_t>(share * static_cast<double>(source_.size()));
}

}  // namespace hh
