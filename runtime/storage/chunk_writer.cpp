#include "runtime/storage/chunk_writer.hpp"

#include <arrow/buffer.h>
#include <arrow/util/bitmap_ops.h>
#include <parquet/column_page.h>
#include <parquet/column_writer.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>

#include "runtime/storage/page_compression.hpp"
#include "runtime/storage/parquet_types.hpp"

namespace hh {
namespace {

parquet::Encoding::type parquet_encoding(PageEncoding encoding) {
  switch (encoding) {
    case PageEncoding::dictionary:
      return parquet::Encoding::RLE_DICTIONARY;
    case PageEncoding::delta:
      return parquet::Encoding::DELTA_BINARY_PACKED;
    case PageEncoding::delta_length:
      return parquet::Encoding::DELTA_LENGTH_BYTE_ARRAY;
    case PageEncoding::plain:
      break;
  }
  return parquet::Encoding::PLAIN;
}

// Parquet cannot say that there is a NaN, and readers prune as if there were none. So values with
// one get no bounds, and bounds prove that there is none.
parquet::EncodedStatistics parquet_statistics(const ValueSummary& summary, Type type) {
  parquet::EncodedStatistics statistics;
  statistics.set_null_count(static_cast<std::int64_t>(summary.nulls));
  statistics.all_null_value = summary.ordered + summary.nans == 0;
  if (summary.nans == 0 && !std::holds_alternative<std::monostate>(summary.upper)) {
    statistics.set_min(encode_bound(type, summary.lower));
    statistics.set_max(encode_bound(type, summary.upper));
    statistics.is_min_value_exact = statistics.is_max_value_exact = summary.exact;
  }
  return statistics;
}

ValueSpan some_of(const ValueSpan& values, std::size_t first, std::size_t count) {
  return std::visit([&](const auto& all) { return ValueSpan(all.subspan(first, count)); }, values);
}

class ChunkWriter {
 public:
  ChunkWriter(const ColumnValues& column, Type type, const ChunkTarget& target)
      : column_(column),
        type_(type),
        metadata_(target.metadata),
        choice_(choose_encoding(column)),
        indexed_(column.rows > choice_.page_rows),
        pages_(parquet::PageWriter::Open(
            target.file, parquet::Compression::SNAPPY, target.metadata, -1, -1,
            arrow::default_memory_pool(), false, nullptr, nullptr, false,
            indexed_ ? target.page_index->GetColumnIndexBuilder(target.column) : nullptr,
            indexed_ ? target.page_index->GetOffsetIndexBuilder(target.column) : nullptr)) {}

  WrittenChunk write() && {
    if (choice_.dictionary) write_dictionary();
    for (std::uint32_t row = 0; row < column_.rows; row += choice_.page_rows) {
      write_page(row, std::min(choice_.page_rows, column_.rows - row));
    }
    metadata_->SetStatistics(parquet_statistics(written_.summary, type_));
    pages_->Close(choice_.dictionary.has_value(), false);
    return std::move(written_);
  }

 private:
  void write_dictionary() {
    const std::vector<std::uint32_t>& entries = choice_.dictionary->entries;
    for (const std::uint32_t at : entries) encode_plain(some_of(column_.values, at, 1), page_);
    written_.uncompressed_bytes += pages_->WriteDictionaryPage(
        {std::make_shared<arrow::Buffer>(page_.view()), static_cast<std::int32_t>(entries.size()),
         parquet::Encoding::PLAIN});
  }

  void write_page(std::uint32_t first_row, std::uint32_t rows) {
    const char* validity = column_.nulls > 0 ? column_.validity.data() + first_row / 8 : nullptr;
    const std::size_t count = validity == nullptr
                                  ? rows
                                  : arrow::internal::CountSetBits(
                                        reinterpret_cast<const std::uint8_t*>(validity), 0, rows);
    page_.clear();
    encode_levels(validity, rows, count, page_);
    encode_values(count);
    ValueSummary summary = summarize_values(count);
    summary.nulls = rows - count;
    next_value_ += count;

    written_.uncompressed_bytes += pages_->WriteDataPage(parquet::DataPageV1(
        std::make_shared<arrow::Buffer>(compress_page(page_.view(), compressed_)),
        static_cast<std::int32_t>(rows), parquet_encoding(choice_.encoding), parquet::Encoding::RLE,
        parquet::Encoding::RLE, static_cast<std::int64_t>(page_.view().size()),
        indexed_ ? parquet_statistics(summary, type_) : parquet::EncodedStatistics(), first_row));
    written_.summary.add(summary);
  }

  void encode_values(std::size_t count) {
    const ValueSpan values = some_of(column_.values, next_value_, count);
    if (choice_.dictionary) {
      encode_codes(choice_.dictionary->codes().subspan(next_value_, count),
                   choice_.dictionary->code_width(), page_);
    } else if (choice_.encoding == PageEncoding::plain) {
      encode_plain(values, page_);
    } else if (const auto* strings = std::get_if<StringSpan>(&values)) {
      encode_delta_length(*strings, page_);
    } else if (const auto* narrow = std::get_if<std::span<const std::int32_t>>(&values)) {
      encode_delta(*narrow, page_);
    } else {
      encode_delta(std::get<std::span<const std::int64_t>>(values), page_);
    }
  }

  ValueSummary summarize_values(std::size_t count) const {
    const auto* strings = std::get_if<StringSpan>(&column_.values);
    if (strings == nullptr || !choice_.dictionary) {
      return summarize(some_of(column_.values, next_value_, count), type_);
    }
    // Compares each distinct string once.
    const Dictionary& dictionary = *choice_.dictionary;
    std::vector<std::uint16_t> used(dictionary.entries.size());
    for (const std::uint16_t code : dictionary.codes().subspan(next_value_, count)) used[code] = 1;
    std::vector<std::uint32_t> positions;
    for (std::size_t code = 0; code < used.size(); ++code) {
      if (used[code] != 0) positions.push_back(dictionary.entries[code]);
    }
    ValueSummary summary = summarize(*strings, positions, type_);
    summary.ordered = count;
    return summary;
  }

  const ColumnValues& column_;
  Type type_;
  parquet::ColumnChunkMetaDataBuilder* metadata_;
  EncodingChoice choice_;
  bool indexed_;  // The footer says all that an index of one page would.
  std::unique_ptr<parquet::PageWriter> pages_;
  std::size_t next_value_ = 0;
  ByteWriter page_;
  ByteWriter compressed_;
  WrittenChunk written_;
};

}  // namespace

WrittenChunk write_chunk(const ColumnValues& column, Type type, const ChunkTarget& target) {
  return ChunkWriter(column, type, target).write();
}

}  // namespace hh
