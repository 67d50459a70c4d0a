#include "runtime/parquet/part_index.hpp"

#include <arrow/util/key_value_metadata.h>
#include <parquet/exception.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>
#include <parquet/schema.h>
#include <parquet/size_statistics.h>
#include <parquet/statistics.h>

#include <sstream>

#include "runtime/base/checksum.hpp"
#include "runtime/parquet/bit_packing.hpp"
#include "runtime/parquet/column_values.hpp"
#include "runtime/parquet/origins.hpp"
#include "runtime/parquet/parquet_types.hpp"
#include "runtime/query/predicate.hpp"

namespace hh {
namespace {

Codec codec_of(parquet::Compression::type compression) {
  if (compression == parquet::Compression::LZ4) return Codec::lz4;
  return compression == parquet::Compression::ZSTD ? Codec::zstd : Codec::snappy;
}

constexpr std::string_view file_magic = "PAR1";

void require_in_footer(bool holds, std::string_view what) {
  if (!holds) fail(Code::corrupt, "the footer has a wrong {}", what);
}

std::string part_name(PartId id) { return "part " + id.hex(); }

// The writer leaves out the bounds of any values that include NaN.
ColumnStats stats_without_bounds(ColumnId column, Type type, std::uint64_t nulls,
                                 std::uint64_t rows) {
  return {column, nulls, is_real(type) && nulls < rows ? unknown_count : 0};
}

ColumnStats stats_with_bounds(ColumnId column, Type type, std::uint64_t nulls,
                              std::string_view lower, std::string_view upper) {
  return {column, nulls, 0, decode_bound(type, lower), decode_bound(type, upper)};
}

struct Tail {
  std::uint64_t offset;
  std::string_view bytes;

  std::string_view at(const std::optional<parquet::IndexLocation>& location) const {
    if (!location) return {};
    ByteReader in(bytes);
    in.take(static_cast<std::uint64_t>(location->offset) - offset);
    return in.take(location->length);
  }
};

// `data` is all the chunk's data pages.
std::vector<PageLocation> locate_pages(std::string_view offset_index, ByteRange data,
                                       std::uint32_t rows) {
  if (offset_index.empty()) return {{data, 0, rows}};
  const auto index = parquet::OffsetIndex::Make(offset_index.data(), offset_index.size(),
                                                parquet::default_reader_properties());
  const auto& locations = index->page_locations();
  std::vector<PageLocation> pages;
  pages.reserve(locations.size());
  std::uint64_t offset = data.offset;
  std::uint32_t row = 0;
  for (std::size_t i = 0; i < locations.size(); ++i) {
    const std::int64_t end_row = i + 1 < locations.size() ? locations[i + 1].first_row_index : rows;
    require_in_footer(std::cmp_equal(locations[i].offset, offset) && end_row > row &&
                          end_row <= rows && locations[i].compressed_page_size > 0,
                      "page location");
    pages.push_back({{offset, static_cast<std::uint64_t>(locations[i].compressed_page_size)},
                     row,
                     static_cast<std::uint32_t>(end_row - row)});
    offset = pages.back().bytes.end();
    row = static_cast<std::uint32_t>(end_row);
  }
  require_in_footer(offset == data.end() && row == rows, "page location");
  return pages;
}

ChunkIndex index_chunk(const parquet::ColumnChunkMetaData& in, const Column& column,
                       std::uint32_t rows, const Tail& tail) {
  const auto data = static_cast<std::uint64_t>(in.data_page_offset());
  const std::uint64_t start = in.has_dictionary_page() ? in.dictionary_page_offset() : data;
  const auto size = static_cast<std::uint64_t>(in.total_compressed_size());
  require_in_footer(start <= data && data < tail.offset && size <= tail.offset - start &&
                        data < start + size && in.total_uncompressed_size() > 0,
                    "column location");
  const auto stats = in.encoded_statistics();
  require_in_footer(stats && stats->has_null_count, "null count");
  const auto nulls = static_cast<std::uint64_t>(stats->null_count);
  return {
      .type = column.type,
      .codec = codec_of(in.compression()),
      .bytes = {start, size},
      .dictionary = {start, data - start},
      .uncompressed_bytes = static_cast<std::uint64_t>(in.total_uncompressed_size()),
      .pages =
          locate_pages(tail.at(in.GetOffsetIndexLocation()), {data, start + size - data}, rows),
      .stats = stats->has_min && stats->has_max
                   ? stats_with_bounds(column.id, column.type, nulls, stats->min(), stats->max())
                   : stats_without_bounds(column.id, column.type, nulls, rows),
      .page_bounds = tail.at(in.GetColumnIndexLocation())};
}

// `first` is the position of the column's first leaf.
ChunkIndex index_nested(const parquet::RowGroupMetaData& block, int first, const Column& column,
                        std::uint32_t rows, const Tail& tail) {
  ChunkIndex chunk{.type = column.type};
  chunk.leaves.reserve(column.type.leaves());
  for (int i = first; chunk.leaves.size() < column.type.leaves(); ++i) {
    const Column leaf{.id = column.id, .type = leaf_type(*block.schema()->Column(i))};
    const ByteRange bytes =
        chunk.leaves.emplace_back(index_chunk(*block.ColumnChunk(i), leaf, rows, tail)).bytes;
    if (i == first) chunk.bytes.offset = bytes.offset;
    require_in_footer(bytes.offset == chunk.bytes.end(), "column location");
    chunk.bytes.size += bytes.size;
    chunk.uncompressed_bytes += chunk.leaves.back().uncompressed_bytes;
  }
  const auto levels = block.ColumnChunk(first)->size_statistics();
  require_in_footer(levels && !levels->definition_level_histogram.empty(), "null count");
  chunk.stats = {column.id, static_cast<std::uint64_t>(levels->definition_level_histogram[0])};
  return chunk;
}

std::size_t chunk_memory_bytes(const ChunkIndex& chunk) {
  std::size_t bytes = sizeof chunk + chunk.pages.capacity() * sizeof(PageLocation);
  if (const auto* bound = std::get_if<std::string>(&chunk.stats.upper)) bytes += 2 * bound->size();
  for (const ChunkIndex& leaf : chunk.leaves) bytes += chunk_memory_bytes(leaf);
  return bytes;
}

// A file ends with its footer, the footer's size and the magic.
std::shared_ptr<parquet::FileMetaData> parse_footer(std::string_view tail) {
  const std::size_t end = tail.size() - sizeof(std::uint32_t) - file_magic.size();
  auto size = load_as<std::uint32_t>(tail.data() + end);
  require_in_footer(tail.ends_with(file_magic) && size <= end, "size");
  return parquet::FileMetaData::Make(tail.data() + end - size, &size);
}

std::vector<ByteRange> locate_origins(const parquet::FileMetaData& footer, std::uint64_t body) {
  std::vector<ByteRange> ranges;
  if (!footer.key_value_metadata()) return ranges;
  std::istringstream listed(footer.key_value_metadata()->Get(origins_key).ValueOr(""));
  for (ByteRange range; listed >> range.offset >> range.size; ranges.push_back(range))
    require_in_footer(range.offset < body && range.size <= body - range.offset,
                      "origins' location");
  return ranges;
}

}  // namespace

std::shared_ptr<const PartIndex> PartIndex::open(const Part& part, const Bytes& tail) {
  try {
    if (tail.size() != part.tail().size || crc32c(tail.view()) != part.tail_crc) {
      fail(Code::corrupt, "the tail fails its checksum");
    }
    auto index = std::make_shared<PartIndex>();
    index->id_ = part.id;
    index->tail_ = Bytes::copy_of(tail.view());  // `tail` may keep a far larger buffer alive.
    index->checksums_ = ChecksumTable::parse(tail.view(), part.tail_offset);
    index->read_footer(part);
    return index;
  } catch (const Error& error) {
    throw error.within(part_name(part.id));
  } catch (const parquet::ParquetException& error) {
    fail(Code::corrupt, "{}: {}", part_name(part.id), error.what());
  }
}

void PartIndex::read_footer(const Part& part) {
  const auto footer = parse_footer(tail_.view());
  std::vector<Column> columns;
  const parquet::schema::GroupNode& root = *footer->schema()->group_node();
  for (int i = 0; i < root.field_count(); ++i) {
    const parquet::schema::Node& column = *root.field(i);
    columns.push_back({.id = ColumnId{column.field_id()}, .type = from_parquet(column)});
    positions_.emplace_back(columns.back().id, i);
  }
  std::ranges::sort(positions_);
  origins_ = locate_origins(*footer, part.tail_offset);

  std::uint64_t total_rows = 0;
  chunks_.reserve(columns.size() * footer->num_row_groups());
  for (int b = 0; b < footer->num_row_groups(); ++b) {
    const auto block = footer->RowGroup(b);
    require_in_footer(block->num_rows() > 0 && block->num_rows() <= max_block_rows, "row count");
    const auto rows = static_cast<std::uint32_t>(block->num_rows());
    block_rows_.push_back(rows);
    total_rows += rows;
    const Tail tail{part.tail_offset, tail_.view()};
    for (int leaf = 0; const Column& column : columns) {
      chunks_.push_back(is_nested(column.type)
                            ? index_nested(*block, leaf, column, rows, tail)
                            : index_chunk(*block->ColumnChunk(leaf), column, rows, tail));
      leaf += static_cast<int>(column.type.leaves());
    }
  }
  if (total_rows != part.rows || block_rows_.size() != part.blocks) {
    fail(Code::corrupt, "the file has {} rows in {} blocks, but its manifest says {} in {}",
         total_rows, block_rows_.size(), part.rows, part.blocks);
  }
}

std::size_t PartIndex::memory_bytes() const {
  std::size_t bytes = sizeof *this + tail_.size() + positions_.capacity() * sizeof positions_[0] +
                      (checksums_.stripes() + block_rows_.capacity()) * sizeof(std::uint32_t);
  for (const ChunkIndex& chunk : chunks_) bytes += chunk_memory_bytes(chunk);
  return bytes;
}

std::vector<ByteRange> PartIndex::ranges(const std::vector<ColumnId>& columns) const {
  std::vector<ByteRange> wanted{{0, file_magic.size()}};
  for (std::uint32_t block = 0; block < block_rows_.size(); ++block) {
    for (const ColumnId column : columns) {
      if (const ChunkIndex* found = chunk(block, column)) wanted.push_back(found->bytes);
    }
  }
  std::vector<ByteRange> covered = checksums_.cover(std::move(wanted));
  if (covered.back().end() != checksums_.body_bytes())
    covered.push_back({checksums_.body_bytes(), 0});
  covered.back().size += tail_.size();
  return covered;
}

void PartIndex::verify(std::uint64_t offset, std::string_view bytes) const {
  try {
    const std::uint64_t body_bytes = checksums_.body_bytes();
    const std::string_view body = bytes.substr(0, body_bytes - std::min(offset, body_bytes));
    if (!body.empty()) checksums_.verify(offset, body);
    const std::string_view rest = bytes.substr(body.size());
    if (!rest.empty() && (offset > body_bytes || rest != tail_.view())) {
      fail(Code::corrupt, "the tail fails its checksum");
    }
  } catch (const Error& error) {
    throw error.within(part_name(id_));
  }
}

std::uint32_t PartIndex::block_rows(std::uint32_t block) const {
  if (block >= block_rows_.size()) fail(Code::invalid, "{} has no block {}", part_name(id_), block);
  return block_rows_[block];
}

ByteRange PartIndex::origins(std::uint32_t block) const {
  if (block >= origins_.size()) fail(Code::corrupt, "it lacks its rows' origins");
  return origins_[block];
}

bool PartIndex::has_column_outside(const Schema& schema) const {
  return std::ranges::any_of(positions_, [&](const auto& each) { return !schema.has(each.first); });
}

const ChunkIndex* PartIndex::chunk(std::uint32_t block, ColumnId column) const {
  block_rows(block);  // Throws if there is no such block.
  const auto found = std::ranges::lower_bound(positions_, std::pair(column, std::uint32_t{0}));
  if (found == positions_.end() || found->first != column) return nullptr;
  return &chunks_[block * positions_.size() + found->second];
}

std::vector<ColumnStats> PartIndex::page_stats(const ChunkIndex& chunk) {
  if (chunk.page_bounds.empty()) return {};
  // Bounds of any type can be read as bytes.
  static const parquet::ColumnDescriptor as_bytes(
      parquet::schema::PrimitiveNode::Make("bound", parquet::Repetition::OPTIONAL,
                                           parquet::Type::BYTE_ARRAY),
      1, 0);
  const auto index =
      parquet::ColumnIndex::Make(as_bytes, chunk.page_bounds.data(), chunk.page_bounds.size(),
                                 parquet::default_reader_properties());
  require_in_footer(index->has_null_counts() && index->null_pages().size() == chunk.pages.size(),
                    "page index");
  std::vector<ColumnStats> stats;
  stats.reserve(chunk.pages.size());
  for (std::size_t i = 0; i < chunk.pages.size(); ++i) {
    const auto nulls = static_cast<std::uint64_t>(index->null_counts()[i]);
    stats.push_back(
        index->null_pages()[i]
            ? stats_without_bounds(chunk.stats.column, chunk.type, nulls, chunk.pages[i].rows)
            : stats_with_bounds(chunk.stats.column, chunk.type, nulls,
                                index->encoded_min_values()[i], index->encoded_max_values()[i]));
  }
  return stats;
}

std::vector<ByteRange> verifiable_steps(const Part& part) {
  constexpr std::uint64_t step_bytes = 2 * mib;
  std::vector<ByteRange> steps;
  for (std::uint64_t offset = 0; offset < part.tail_offset; offset += step_bytes) {
    steps.push_back({offset, std::min(step_bytes, part.tail_offset - offset)});
  }
  steps.push_back(part.tail());
  return steps;
}

void verify_part(const Part& part, const std::function<Bytes(ByteRange)>& read) {
  const auto index = PartIndex::open(part, read(part.tail()));
  for (const ByteRange& step : verifiable_steps(part))
    index->verify(step.offset, read(step).view());
}

}  // namespace hh
