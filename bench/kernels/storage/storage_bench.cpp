// Encoding, pruning and decoding, beside Parquet's own writer and reader. An iteration covers the
// whole table unless its name says otherwise.
#include <arrow/array/array_primitive.h>
#include <arrow/io/memory.h>
#include <arrow/table.h>
#include <benchmark/benchmark.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>

#include <cstdlib>
#include <fstream>
#include <random>

#include "bench/kernels/storage/order_lines.hpp"
#include "runtime/parquet/block_reader.hpp"
#include "runtime/parquet/part_encoder.hpp"

namespace hh {
namespace {

constexpr std::int64_t rows_per_block = 131072;
constexpr std::int64_t slice_rows = 640;

struct StoredPart final : PartSource {
  Part part;
  std::string bytes;
  std::shared_ptr<const PartIndex> index;

  // Copies, as a read from the page cache does.
  Bytes read(ByteRange range) override {
    Buffer buffer(range.size);
    bytes.copy(buffer.data(), range.size, range.offset);
    return std::move(buffer).freeze();
  }
};

using Blocks = std::vector<std::vector<Batch>>;

Blocks blocks_of(const Batch& cell) {
  Blocks blocks;
  for (std::int64_t first = 0; first < cell->num_rows(); first += rows_per_block) {
    const Batch block = cell->Slice(first, rows_per_block);
    blocks.emplace_back();
    for (std::int64_t at = 0; at < block->num_rows(); at += slice_rows) {
      blocks.back().push_back(block->Slice(at, slice_rows));
    }
  }
  return blocks;
}

std::vector<StoredPart>& stored_parts() {
  static std::vector<StoredPart> parts = [] {
    const OrderLines& lines = order_lines();
    std::vector<StoredPart> all(lines.cells.size());
    for (CellIndex cell = 0; cell < all.size(); ++cell) {
      StoredPart& stored = all[cell];
      PartEncoder encoder(lines.layout);
      for (const auto& block : blocks_of(lines.cells[cell])) {
        stored.bytes += encoder.add_block({block.begin(), block.end()}).view();
      }
      const PartEncoder::Finished finished = encoder.finish();
      stored.bytes += finished.last_bytes.view();
      stored.part = finished.part;
      stored.part.box.cell = lines.layout->cell_at(cell);
      stored.index = PartIndex::open(stored.part, finished.last_bytes);
      // For timing other readers on the same files.
      if (const char* folder = std::getenv("HH_BENCH_KEEP_PARTS")) {
        std::ofstream(fmt::format("{}/{}.parquet", folder, cell)) << stored.bytes;
      }
    }
    return all;
  }();
  return parts;
}

std::uint64_t encoded_size(const Blocks& blocks) {
  PartEncoder encoder(order_lines().layout);
  for (const auto& block : blocks)
    benchmark::DoNotOptimize(encoder.add_block({block.begin(), block.end()}));
  return encoder.finish().part.bytes;
}

// With the encodings that ours chooses for these rows.
std::uint64_t stock_encoded_size(const Blocks& blocks) {
  parquet::WriterProperties::Builder properties;
  properties.compression(parquet::Compression::SNAPPY)->enable_write_page_index();
  for (const auto& [column, encoding] :
       {std::pair("l_orderkey", parquet::Encoding::DELTA_BINARY_PACKED),
        std::pair("l_partkey", parquet::Encoding::DELTA_BINARY_PACKED),
        std::pair("l_extendedprice", parquet::Encoding::PLAIN),
        std::pair("l_comment", parquet::Encoding::DELTA_LENGTH_BYTE_ARRAY)}) {
    properties.disable_dictionary(column)->encoding(column, encoding);
  }
  const auto file = unwrap(arrow::io::BufferOutputStream::Create());
  const auto writer = unwrap(parquet::arrow::FileWriter::Open(
      *blocks[0][0]->schema(), arrow::default_memory_pool(), file, properties.build()));
  for (const auto& block : blocks) {
    check(writer->WriteTable(*unwrap(arrow::Table::FromRecordBatches(block))));
  }
  check(writer->Close());
  return unwrap(file->Tell());
}

void encode(benchmark::State& state, std::uint64_t (*size_of)(const Blocks&)) {
  std::vector<Blocks> cells;
  for (const Batch& cell : order_lines().cells) cells.push_back(blocks_of(cell));
  std::uint64_t bytes = 0;
  for ([[maybe_unused]] auto iteration : state) {
    bytes = 0;
    for (const Blocks& blocks : cells) bytes += size_of(blocks);
  }
  state.SetItemsProcessed(state.iterations() * order_lines().rows);
  state.counters["bytes"] = static_cast<double>(bytes);
}

void encode_15_rows(benchmark::State& state, std::uint64_t (*size_of)(const Blocks&)) {
  const Blocks blocks = blocks_of(order_lines().cells[0]->Slice(0, 15));
  std::uint64_t bytes = 0;
  for ([[maybe_unused]] auto iteration : state) bytes = size_of(blocks);
  state.counters["bytes"] = static_cast<double>(bytes);
}

void open_one_index(benchmark::State& state) {
  StoredPart& stored = stored_parts()[0];
  const Bytes tail = stored.read(stored.part.tail());
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(PartIndex::open(stored.part, tail));
  }
  state.counters["tail_bytes"] = static_cast<double>(tail.size());
  state.counters["memory_bytes"] = static_cast<double>(stored.index->memory_bytes());
}

Selection all_columns_where(std::string_view where) {
  const Schema& schema = order_lines().layout->schema;
  return {schema, Predicate::parse(where, schema), schema};
}

template <class Use>
void for_each_unpruned_block(const Selection& selection, Use use) {
  for (StoredPart& stored : stored_parts()) {
    if (!selection.where.may_match(*order_lines().layout, stored.part)) continue;
    for (std::uint32_t block = 0; block < stored.part.blocks; ++block) {
      if (block_may_match(*stored.index, block, selection)) use(stored, block);
    }
  }
}

void prune(benchmark::State& state) {
  stored_parts();
  const Selection selection = all_columns_where("l_orderkey < 1000 AND l_shipmode <> 'AIR'");
  double kept = 0;
  for ([[maybe_unused]] auto iteration : state) {
    for_each_unpruned_block(selection, [&](StoredPart&, std::uint32_t) { ++kept; });
  }
  state.counters["blocks"] = {kept, benchmark::Counter::kAvgIterations};
}

template <class Filter>
void scan(benchmark::State& state, Filter next_filter) {
  stored_parts();
  double rows = 0;
  double bytes = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const Selection selection = all_columns_where(next_filter());
    for_each_unpruned_block(selection, [&](StoredPart& stored, std::uint32_t block) {
      const BlockRows found = read_block(stored.part, *stored.index, block, selection, stored);
      rows += found.rows ? static_cast<double>(found.rows->num_rows()) : 0;
      bytes += static_cast<double>(found.bytes_read);
    });
  }
  state.counters["rows"] = {rows, benchmark::Counter::kAvgIterations};
  state.counters["bytes_read"] = {bytes, benchmark::Counter::kAvgIterations};
}

void decode(benchmark::State& state, const char* where) {
  scan(state, [&] { return where; });
}

// All rows of one value of a key; another value each time.
void look_up(benchmark::State& state, int key) {
  std::minstd_rand random(1);
  const OrderLines& lines = order_lines();
  scan(state, [&] {
    const Batch& cell = lines.cells[random() % lines.cells.size()];
    const auto row = static_cast<std::int64_t>(random() % cell->num_rows());
    return fmt::format("{} = {}", cell->column_name(key),
                       static_cast<const arrow::Int64Array&>(*cell->column(key)).Value(row));
  });
}

void decode_stock(benchmark::State& state) {
  const std::vector<StoredPart>& parts = stored_parts();
  for ([[maybe_unused]] auto iteration : state) {
    for (const StoredPart& stored : parts) {
      const auto reader = unwrap(parquet::arrow::OpenFile(
          std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(stored.bytes)),
          arrow::default_memory_pool()));
      std::shared_ptr<arrow::Table> table;
      check(reader->ReadTable(&table));
    }
  }
}

BENCHMARK_CAPTURE(encode, ours, encoded_size)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(encode, stock, stock_encoded_size)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(encode_15_rows, ours, encoded_size)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(encode_15_rows, stock, stock_encoded_size)->Unit(benchmark::kMicrosecond);
BENCHMARK(open_one_index)->Unit(benchmark::kMicrosecond);
BENCHMARK(prune)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(decode, all, "")->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(decode, half, "l_quantity <= 25")->Unit(benchmark::kMillisecond);
BENCHMARK(decode_stock)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(look_up, orderkey, 0)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(look_up, partkey, 1)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(look_up, suppkey, 2)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace hh
