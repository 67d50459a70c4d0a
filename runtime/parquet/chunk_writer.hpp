#pragma once

#include <arrow/io/type_fwd.h>
#include <parquet/types.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include "runtime/parquet/leaf_levels.hpp"
#include "runtime/parquet/page_compression.hpp"
#include "runtime/parquet/page_encoding.hpp"
#include "runtime/parquet/value_summary.hpp"

namespace parquet {
class ColumnChunkMetaDataBuilder;
class PageIndexBuilder;
}  // namespace parquet

namespace hh {

// What did not pay for one chunk of a column is left out for its next few.
class Respite {
 public:
  // Says whether this chunk is one of those.
  bool use() { return std::exchange(chunks_, std::max(chunks_ - 1, 0)) > 0; }
  void begin() { chunks_ = 3; }

 private:
  int chunks_ = 0;
};

// What a part's earlier blocks have shown of one column.
struct ColumnHabits {
  Respite from_dictionary;
  Respite from_compression;
};

// Where a chunk, which is one column of one block, and the records of it go.
struct ChunkTarget {
  std::shared_ptr<arrow::io::OutputStream> file;
  parquet::ColumnChunkMetaDataBuilder* metadata = nullptr;
  parquet::PageIndexBuilder* page_index = nullptr;
  int column = 0;
  Codec codec = Codec::snappy;
  ColumnHabits* habits = nullptr;
  bool is_probed = false;  // Upserts read single values from all over it.
};

parquet::Compression::type to_parquet(Codec codec);

struct WrittenChunk {
  ValueSummary summary;
  std::int64_t uncompressed_bytes = 0;
};

// Encodes and compresses the pages. Parquet's library writes their headers and index entries.
// A leaf of a nested column comes with its `levels`.
WrittenChunk write_chunk(const ColumnValues& column, Type type, const ChunkTarget& target,
                         const LeafLevels* levels = nullptr);

}  // namespace hh
