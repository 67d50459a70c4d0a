#include "runtime/parquet/page_walker.hpp"

#include <arrow/io/memory.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_ops.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/parquet/dictionary.hpp"
#include "runtime/parquet/page_compression.hpp"

namespace hh {
namespace {

PageEncoding encoding_of(parquet::Encoding::type encoding) {
  switch (encoding) {
    case parquet::Encoding::PLAIN:
      return PageEncoding::plain;
    case parquet::Encoding::RLE_DICTIONARY:
      return PageEncoding::dictionary;
    case parquet::Encoding::DELTA_BINARY_PACKED:
      return PageEncoding::delta;
    case parquet::Encoding::DELTA_LENGTH_BYTE_ARRAY:
      return PageEncoding::delta_length;
    default:
      fail(Code::corrupt, "a page has an encoding that parts do not use");
  }
}

}  // namespace

void VerifiedBytes::fetch(std::vector<ByteRange> ranges) {
  ranges = index_->checksums().cover(std::move(ranges));
  if (ranges.size() > 1) source_->start_reads(ranges);
  for (const ByteRange& range : ranges) {
    std::uint64_t at = range.offset;
    for (auto next = held_.upper_bound(at); next != held_.end() && at < range.end(); ++next) {
      read(at, std::min(next->first - next->second.size(), range.end()));
      at = next->first;
    }
    read(at, range.end());
  }
}

void VerifiedBytes::read(std::uint64_t begin, std::uint64_t end) {
  if (begin >= end) return;
  Bytes bytes = source_->read({begin, end - begin});
  if (bytes.size() != end - begin) fail(Code::corrupt, "the file ends before byte {}", end);
  index_->checksums().verify(begin, bytes.view());
  bytes_read_ += bytes.size();
  held_.emplace(end, std::move(bytes));
}

Bytes VerifiedBytes::at(ByteRange range) const {
  // The longest run of held bytes that starts at `offset`.
  const auto from = [&](std::uint64_t offset) {
    const auto found = held_.upper_bound(offset);
    if (found == held_.end() || found->first - offset > found->second.size()) {
      fail(Code::internal, "byte {} was not fetched", offset);
    }
    return found->second.slice(found->second.size() - (found->first - offset),
                               range.end() - offset);
  };
  if (Bytes whole = from(range.offset); whole.size() == range.size) return whole;
  Buffer joined(range.size);
  for (std::uint64_t done = 0; done < range.size;) {
    const Bytes piece = from(range.offset + done);
    std::copy_n(piece.data(), piece.size(), joined.data() + done);
    done += piece.size();
  }
  return std::move(joined).freeze();
}

std::uint32_t rows_in_page(const PageLocation& page, Positions rows, std::uint32_t done) {
  if (rows.is_all()) return page.rows;
  const std::uint32_t* first = rows.list + done;
  const std::uint32_t end = page.first_row + page.rows;
  if (done == rows.size || *first >= end) return 0;  // As for most pages.
  return std::lower_bound(first, first + std::min(rows.size - done, page.rows), end) - first;
}

void add_page_ranges(const ChunkIndex& chunk, Positions rows, std::vector<ByteRange>& ranges) {
  for (const ChunkIndex& leaf : chunk.leaves) add_page_ranges(leaf, rows, ranges);
  if (chunk.dictionary.size > 0) ranges.push_back(chunk.dictionary);
  std::uint32_t done = 0;
  for (const PageLocation& page : chunk.pages) {
    const std::uint32_t count = rows_in_page(page, rows, done);
    if (count > 0) ranges.push_back(page.bytes);
    done += count;
  }
}

// The library parses the header. Told that the page is not compressed, it leaves the rest alone,
// which can then be decompressed into memory that has padding.
PageValues ValuePages::open(ByteRange range, ByteWriter& decompressed) const {
  const auto reader = parquet::PageReader::Open(
      std::make_shared<arrow::io::BufferReader>(to_arrow(bytes_->at(range))), max_block_rows,
      parquet::Compression::UNCOMPRESSED);
  const std::shared_ptr<parquet::Page> page = reader->NextPage();
  PageValues values;
  if (page && page->type() == parquet::PageType::DATA_PAGE) {
    const auto& data = static_cast<const parquet::DataPage&>(*page);
    values = {.encoding = encoding_of(data.encoding()),
              .count = static_cast<std::uint32_t>(data.num_values())};
  } else if (page && page->type() == parquet::PageType::DICTIONARY_PAGE) {
    values.count = static_cast<const parquet::DictionaryPage&>(*page).num_values();
  } else {
    fail(Code::corrupt, "no page starts at byte {}", range.offset);
  }

  values.stored = from_arrow(page->buffer());
  values.bytes = ByteReader(decompress_page(chunk_->codec, values.stored.view(),
                                            chunk_->uncompressed_bytes, decompressed));
  return values;
}

void ValuePages::refuse_page(const PageLocation& page) {
  fail(Code::corrupt, "the page at byte {} does not match the footer", page.bytes.offset);
}

PageValues ValuePages::dictionary() {
  PageValues entries = open(chunk_->dictionary, page_);
  if (entries.count == 0 || entries.count > max_dictionary_entries) {
    fail(Code::corrupt, "a dictionary has {} entries", entries.count);
  }
  entries.wanted = {entries.count};
  return entries;
}

PageWalker::PageWalker(const ChunkIndex& chunk, Positions rows, const VerifiedBytes& bytes)
    : ValuePages(chunk, rows, bytes) {
  if (chunk.stats.nulls > 0) validity_ = unwrap(arrow::AllocateEmptyBitmap(rows.size));
}

std::optional<PageValues> PageWalker::next() {
  while (next_page_ < chunk_->pages.size()) {
    const PageLocation& page = chunk_->pages[next_page_++];
    const std::uint32_t rows = rows_in_page(page, rows_, rows_done_);
    if (rows == 0) continue;
    PageValues values = open(page.bytes, page_);
    const PageLevels levels = decode_levels(values.bytes, page.rows);
    if (values.count != page.rows || (!validity_ && levels.values != page.rows)) refuse_page(page);
    values.count = levels.values;
    if (levels.values > 0) values.wanted = select(page, levels, rows);
    rows_done_ += rows;
    if (values.wanted.size > 0) return values;
  }
  return std::nullopt;
}

// Marks which of the next `rows` rows have values, and finds those values.
Positions PageWalker::select(const PageLocation& page, const PageLevels& levels,
                             std::uint32_t rows) {
  std::uint8_t* valid = validity_ ? validity_->mutable_data() : nullptr;
  if (valid != nullptr && levels.validity == nullptr) {
    arrow::bit_util::SetBitsTo(valid, rows_done_, rows, true);
  } else if (valid != nullptr && rows == page.rows) {
    arrow::internal::CopyBitmap(levels.validity, 0, rows, valid, rows_done_);
  }
  if (rows == page.rows) return {levels.values};

  wanted_.resize(rows);
  for (std::uint32_t i = 0; i < rows; ++i) wanted_[i] = rows_.list[rows_done_ + i] - page.first_row;
  if (valid == nullptr || levels.validity == nullptr) return Positions::of(wanted_);

  // A value's position is the number of set bits before its row's.
  const auto word_at = [&](std::size_t i) {
    return load_as<std::uint64_t>(levels.validity + 8 * i);
  };
  std::uint32_t found = 0;
  std::uint32_t words_counted = 0;
  std::uint32_t before = 0;
  for (std::uint32_t i = 0; i < rows; ++i) {
    const std::uint32_t row = wanted_[i];
    if (!arrow::bit_util::GetBit(levels.validity, row)) continue;
    while (words_counted < row / 64) before += std::popcount(word_at(words_counted++));
    const std::uint64_t earlier = word_at(row / 64) & ((std::uint64_t{1} << row % 64) - 1);
    wanted_[found++] = before + std::popcount(earlier);
    arrow::bit_util::SetBit(valid, rows_done_ + i);
  }
  return {found, wanted_.data()};
}

}  // namespace hh
