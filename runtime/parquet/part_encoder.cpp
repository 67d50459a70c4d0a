#include "runtime/parquet/part_encoder.hpp"

#include <arrow/array/data.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/file_writer.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>

#include "runtime/base/checksum.hpp"
#include "runtime/base/text.hpp"
#include "runtime/parquet/checksum_table.hpp"
#include "runtime/parquet/chunk_writer.hpp"
#include "runtime/parquet/origins.hpp"
#include "runtime/parquet/parquet_types.hpp"

namespace hh {
namespace {

// A file that is handed out as it is written.
class StreamedFile final : public arrow::io::OutputStream {
 public:
  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, std::int64_t size) override {
    position_ += size;
    pending_.append({static_cast<const char*>(data), static_cast<std::size_t>(size)});
    return arrow::Status::OK();
  }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  void expect(std::size_t bytes) { pending_.reserve(bytes); }
  Bytes take() { return std::exchange(pending_, {}).freeze(); }

 private:
  ByteWriter pending_;
  std::int64_t position_ = 0;
};

std::shared_ptr<parquet::WriterProperties> footer_properties(Codec codec) {
  return parquet::WriterProperties::Builder()
      .compression(to_parquet(codec))
      // Fixed, since a run that a later release rebuilds should come out as the same bytes.
      ->created_by("hungry-hippos version 0.1.0")
      ->build();
}

// The encoders read Arrow's buffers directly, so a wrong type would be a wrong value.
std::uint32_t checked_rows(const BatchSlices& slices, const arrow::DataTypeVector& types) {
  std::int64_t rows = 0;
  for (const BatchSlice& slice : slices) {
    const auto fits = [&](const auto& column, const auto& type) {
      const auto& its = column->dictionary ? column->dictionary->type : column->type;
      return column->length == slice.of->num_rows() && (its == type || its->Equals(*type));
    };
    if (!std::ranges::equal(slice.of->column_data(), types, fits)) {
      fail(Code::internal, "rows for a part are not in its schema");
    }
    rows += slice.rows;
  }
  if (rows == 0 || rows > max_block_rows) {
    fail(Code::internal, "a block has {} rows, not 1 to {}", rows, format_count(max_block_rows));
  }
  return static_cast<std::uint32_t>(rows);
}

// An upsert finds an old row in each run by these columns. With small pages, that takes about as
// long however large the table is.
bool is_probed(const Layout& layout, PartFormat format, ColumnId column) {
  return format.codec == Codec::zstd && !layout.primary_key.empty() &&
         (layout.key_index(column) || layout.decides_upserts(column));
}

PartStats part_stats(const Layout& layout, const std::vector<ValueSummary>& summaries) {
  std::vector<ColumnStats> stats;
  for (std::size_t i = 0; i < summaries.size(); ++i) {
    const ColumnId id = layout.schema.columns[i].id;
    if (i >= part_stats_columns && !layout.key_index(id)) continue;
    const ValueSummary& summary = summaries[i];
    stats.push_back({id, summary.nulls, summary.nans, summary.lower, summary.upper});
  }
  return PartStats(std::move(stats));
}

}  // namespace

struct PartEncoder::State {
  std::shared_ptr<const Layout> layout;
  PartFormat format;
  std::string origin_ranges;
  arrow::DataTypeVector types;
  parquet::SchemaDescriptor schema;
  std::unique_ptr<parquet::FileMetaDataBuilder> footer;
  std::unique_ptr<parquet::PageIndexBuilder> page_index;
  std::shared_ptr<StreamedFile> file = std::make_shared<StreamedFile>();
  ChecksumTable checksums;
  std::vector<ValueSummary> summaries;
  std::vector<ColumnHabits> habits;  // For each chunk of a block.
  Part part;
};

PartEncoder::PartEncoder(std::shared_ptr<const Layout> layout, PartFormat format)
    : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.layout = std::move(layout);
  state.format = format;
  const bool is_plain = format.codec == Codec::snappy && !format.has_origins;
  state.checksums = ChecksumTable(is_plain ? 1 : part_format_version);
  for (const Column& column : state.layout->schema.columns) {
    state.types.push_back(to_arrow(column.type));
  }
  state.summaries.resize(state.types.size());
  if (format.has_origins) state.types.push_back(to_arrow(origin_column().type));
  state.schema.Init(to_parquet(state.layout->schema));
  state.habits.resize(state.schema.num_columns());
  state.footer = parquet::FileMetaDataBuilder::Make(&state.schema, footer_properties(format.codec));
  state.page_index = parquet::PageIndexBuilder::Make(&state.schema);
  check(state.file->Write(parquet::kParquetMagic, sizeof parquet::kParquetMagic));
}

PartEncoder::PartEncoder(PartEncoder&&) noexcept = default;
PartEncoder& PartEncoder::operator=(PartEncoder&&) noexcept = default;
PartEncoder::~PartEncoder() = default;

// Each call holds the state while it works, so an encoder that has failed cannot finish a part.
std::unique_ptr<PartEncoder::State> PartEncoder::take_state() {
  if (!state_) fail(Code::internal, "a part's encoder is used after it finished or failed");
  return std::move(state_);
}

Bytes PartEncoder::add_block(const BatchSlices& slices) {
  auto state = take_state();
  const std::uint32_t rows = checked_rows(slices, state->types);
  constexpr std::size_t likely_value_bytes = 3;  // Or the block is copied again as it grows.
  state->file->expect(std::min(likely_value_bytes * rows * state->types.size(), 8 * mib));
  parquet::RowGroupMetaDataBuilder* block = state->footer->AppendRowGroup();
  block->set_num_rows(rows);
  state->page_index->AppendRowGroup();

  std::int64_t uncompressed_bytes = 0;
  int chunks = 0;
  const auto write = [&](Type type, const ColumnValues& values, const LeafLevels* levels,
                         bool probed = false) {
    const ChunkTarget target{state->file, block->NextColumnChunk(), state->page_index.get(),
                             chunks,      state->format.codec,      &state->habits.at(chunks),
                             probed};
    ++chunks;
    WrittenChunk chunk = write_chunk(values, type, target, levels);
    uncompressed_bytes += chunk.uncompressed_bytes;
    return std::move(chunk.summary);
  };
  for (int i = 0; i < std::ssize(state->summaries); ++i) {
    const Column& column = state->layout->schema.columns[i];
    const Type& type = column.type;
    if (!is_nested(type)) {
      state->summaries[i].add(write(type, gather_column(slices, i, type), nullptr,
                                    is_probed(*state->layout, state->format, column.id)));
      continue;
    }
    for_each_leaf(slices, i, type, [&](Type leaf, const auto& values, const LeafLevels& levels) {
      write(leaf, values, &levels);
    });
    for (const BatchSlice& slice : slices)
      state->summaries[i].nulls += slice.column(i)->GetNullCount();
  }
  block->Finish(uncompressed_bytes);
  if (state->format.has_origins) {
    const std::string origins = encode_origins(slices, rows);
    state->origin_ranges += fmt::format("{} {} ", *state->file->Tell(), origins.size());
    check(state->file->Write(origins));
  }
  state->part.rows += rows;
  ++state->part.blocks;

  Bytes bytes = state->file->take();
  state->checksums.append(bytes.view());
  state_ = std::move(state);
  return bytes;
}

PartEncoder::Finished PartEncoder::finish(bool may_be_empty) {
  const auto state = take_state();
  Part& part = state->part;
  if (part.blocks == 0 && !may_be_empty) fail(Code::internal, "a part has no rows");

  check(state->file->Write(state->checksums.serialize()));
  parquet::PageIndexLocation locations;
  state->page_index->Finish();
  state->page_index->WriteTo(state->file.get(), &locations);
  state->footer->SetPageIndexLocation(locations);
  std::shared_ptr<arrow::KeyValueMetadata> notes;
  if (state->format.has_origins)
    notes = arrow::key_value_metadata({origins_key}, {state->origin_ranges});
  parquet::WriteFileMetaData(*state->footer->Finish(notes), state->file.get());

  Bytes tail = state->file->take();
  part.tail_offset = state->checksums.body_bytes();
  part.tail_crc = crc32c(tail.view());
  part.bytes = part.tail_offset + tail.size();
  part.stats = part_stats(*state->layout, state->summaries);
  return {std::move(tail), std::move(part)};
}

}  // namespace hh
