#include "runtime/parquet/chunk_writer.hpp"

#include <arrow/buffer.h>
#include <arrow/util/bitmap_ops.h>
#include <parquet/column_page.h>
#include <parquet/column_writer.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>
#include <parquet/size_statistics.h>

#include "runtime/base/text.hpp"
#include "runtime/parquet/page_compression.hpp"
#include "runtime/parquet/parquet_types.hpp"

namespace hh {
namespace {

// Snappy's worst case must fit a 32-bit size. Only a huge list can make a page larger.
constexpr std::size_t max_page_bytes = max_block_text_bytes + 128 * mib;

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

// Where each page ends. A leaf's pages are counted in entries, and run on to the end of a row.
std::vector<std::uint32_t> page_ends(std::uint32_t total, std::uint32_t page_size,
                                     const LeafLevels* levels) {
  std::vector<std::uint32_t> ends;
  for (std::uint32_t end = 0; end < total; ends.push_back(end)) {
    end = std::min(end + page_size, total);
    while (levels != nullptr && end < total && levels->repetitions[end] != 0) ++end;
  }
  return ends;
}

// The count of definition level 0 is the only record of how often the whole column is NULL.
parquet::SizeStatistics level_counts(const LeafLevels& levels) {
  parquet::SizeStatistics counts;
  counts.definition_level_histogram.resize(levels.depth.definition + 1);
  for (const std::int16_t level : levels.definitions) ++counts.definition_level_histogram[level];
  return counts;
}

// The library compresses a dictionary's page, which every lookup then reads whole. Numbers gain too
// little for that, so they get the level at which zstd stores its input as it is.
arrow::util::CodecOptions dictionary_options(Codec codec, const Type& type) {
  constexpr int least_zstd_level = -(1 << 17);
  const bool stores = codec == Codec::zstd && physical_of(type) != Physical::bytes;
  return arrow::util::CodecOptions(stores ? least_zstd_level
                                          : arrow::util::kUseDefaultCompressionLevel);
}

EncodingChoice choose(const ColumnValues& column, bool is_leaf, const ChunkTarget& target) {
  constexpr std::uint32_t most_probed_page_rows = 1024;
  ColumnHabits& habits = *target.habits;
  const bool tries_dictionary = !habits.from_dictionary.use();
  EncodingChoice choice = choose_encoding(column, is_leaf, tries_dictionary);
  const bool is_telling = column.rows - column.nulls >= max_dictionary_entries;
  if (tries_dictionary && is_telling && !choice.dictionary) habits.from_dictionary.begin();
  if (target.is_probed) choice.page_rows = std::min(choice.page_rows, most_probed_page_rows);
  return choice;
}

class ChunkWriter {
 public:
  ChunkWriter(const ColumnValues& column, Type type, const ChunkTarget& target,
              const LeafLevels* levels)
      : column_(column),
        levels_(levels),
        type_(type),
        codec_(target.codec),
        metadata_(target.metadata),
        habits_(*target.habits),
        is_probed_(target.is_probed),
        choice_(choose(column, levels != nullptr, target)),
        ends_(page_ends(column.rows, choice_.page_rows, levels)),
        page_bounds_(ends_.size() > 1 && levels == nullptr),
        pages_(parquet::PageWriter::Open(
            target.file, to_parquet(target.codec), target.metadata, -1, -1,
            arrow::default_memory_pool(), false, nullptr, nullptr, false,
            page_bounds_ ? target.page_index->GetColumnIndexBuilder(target.column) : nullptr,
            ends_.size() > 1 ? target.page_index->GetOffsetIndexBuilder(target.column) : nullptr,
            dictionary_options(target.codec, type))) {}

  WrittenChunk write() && {
    is_incompressible_ = (habits_.from_compression.use() || is_probed_) && is_packed();
    if (choice_.dictionary) write_dictionary();
    for (std::uint32_t first = 0; const std::uint32_t end : ends_) {
      write_page(first, end - first);
      first = end;
    }
    metadata_->SetStatistics(parquet_statistics(written_.summary, type_));
    if (levels_ != nullptr) metadata_->SetSizeStatistics(level_counts(*levels_));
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

  // A flat column has an entry a row.
  void write_page(std::uint32_t first, std::uint32_t entries) {
    const std::uint32_t first_row = next_row_;
    page_.clear();
    const std::size_t count =
        levels_ != nullptr ? put_leaf_levels(first, entries) : put_validity(first, entries);
    encode_values(count);
    if (page_.view().size() > max_page_bytes) {
      fail(Code::invalid, "a row holds over {} in one column", format_size(max_page_bytes));
    }
    ValueSummary summary = summarize_values(count);
    summary.nulls = entries - count;
    next_value_ += count;

    written_.uncompressed_bytes += pages_->WriteDataPage(parquet::DataPageV1(
        std::make_shared<arrow::Buffer>(compressed_page()), static_cast<std::int32_t>(entries),
        parquet_encoding(choice_.encoding), parquet::Encoding::RLE, parquet::Encoding::RLE,
        static_cast<std::int64_t>(page_.view().size()),
        page_bounds_ ? parquet_statistics(summary, type_) : parquet::EncodedStatistics(),
        first_row));
    written_.summary.add(summary);
  }

  bool is_packed() const { return choice_.dictionary || choice_.encoding == PageEncoding::delta; }

  // Packed numbers are read in place, so compressing them must gain more. If they did not shrink on
  // one page, they will hardly do so on the next.
  std::string_view compressed_page() {
    const std::string_view page = page_.view();
    if (!is_incompressible_) {
      const std::string_view compressed = compress_page(codec_, page, compressed_);
      const std::size_t least_saving = page.size() / (is_packed() ? 4 : 8);
      if (page.size() < kib || compressed.size() + least_saving <= page.size()) return compressed;
      is_incompressible_ = is_packed();
      if (is_incompressible_) habits_.from_compression.begin();
    }
    return wrap_page(codec_, page, compressed_);
  }

  // These two return how many values the page has.
  std::size_t put_validity(std::uint32_t first_row, std::uint32_t rows) {
    const char* validity = column_.nulls > 0 ? column_.validity.data() + first_row / 8 : nullptr;
    const std::size_t count = validity == nullptr
                                  ? rows
                                  : arrow::internal::CountSetBits(
                                        reinterpret_cast<const std::uint8_t*>(validity), 0, rows);
    if (choice_.encoding == PageEncoding::delta) {
      encode_packed_levels(rows, page_);
    } else {
      encode_levels(validity, rows, count, page_);
    }
    next_row_ += rows;
    return count;
  }

  std::size_t put_leaf_levels(std::uint32_t first, std::uint32_t entries) {
    const auto repetitions = std::span(levels_->repetitions).subspan(first, entries);
    const auto definitions = std::span(levels_->definitions).subspan(first, entries);
    encode_leaf_levels(repetitions, levels_->depth.repetition, page_);
    encode_leaf_levels(definitions, levels_->depth.definition, page_);
    next_row_ += std::ranges::count(repetitions, 0);
    return std::ranges::count(definitions, levels_->depth.definition);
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
  const LeafLevels* levels_;
  Type type_;
  Codec codec_;
  parquet::ColumnChunkMetaDataBuilder* metadata_;
  ColumnHabits& habits_;
  bool is_probed_;
  EncodingChoice choice_;
  std::vector<std::uint32_t> ends_;
  // The footer says all that an index of one page would, and no filter looks inside a leaf.
  bool page_bounds_;
  std::unique_ptr<parquet::PageWriter> pages_;
  std::uint32_t next_row_ = 0;
  std::size_t next_value_ = 0;
  ByteWriter page_;
  ByteWriter compressed_;
  bool is_incompressible_ = false;
  WrittenChunk written_;
};

}  // namespace

parquet::Compression::type to_parquet(Codec codec) {
  if (codec == Codec::lz4) return parquet::Compression::LZ4;
  return codec == Codec::snappy ? parquet::Compression::SNAPPY : parquet::Compression::ZSTD;
}

WrittenChunk write_chunk(const ColumnValues& column, Type type, const ChunkTarget& target,
                         const LeafLevels* levels) {
  return ChunkWriter(column, type, target, levels).write();
}

}  // namespace hh
