#include <arrow/array/array_nested.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/compression.h>
#include <doctest/doctest.h>
#include <parquet/arrow/reader.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include <cmath>
#include <set>

#include "runtime/base/text.hpp"
#include "runtime/parquet/chunk_writer.hpp"
#include "runtime/query/predicate.hpp"
#include "test/runtime/parquet/sample_rows.hpp"
#include "test/support/arrow_types.hpp"

namespace hh::sample {
namespace {

std::unique_ptr<parquet::arrow::FileReader> stock_reader(const PartFile& file) {
  return unwrap(parquet::arrow::OpenFile(
      std::make_shared<arrow::io::BufferReader>(to_arrow(Bytes::copy_of(file.bytes))),
      arrow::default_memory_pool()));
}

PartFile part_of_values(Type type, const std::vector<Value>& values, std::int64_t block_rows = 99) {
  Random random(1);
  const auto layout = layout_of({type});
  return encode(layout, batch_of(*layout, {array_of(type, values)}), block_rows, random);
}

constexpr ColumnId only_column{2};

ColumnStats stats_of_values(Type type, const std::vector<Value>& values,
                            std::int64_t block_rows = 99) {
  return part_of_values(type, values, block_rows).part.stats.of({only_column}).at(0);
}

TEST_CASE("Parquet's own reader returns the rows that were encoded") {
  Random random(7);
  const auto layout = layout_of(all_types());
  std::set<parquet::Encoding::type> encodings;
  for (int kind = 0; kind < shape_count * nulls_count; ++kind) {
    for (const std::int64_t rows : {1, 15, 64, 129, 513, 514, 20011}) {
      CAPTURE(kind);
      CAPTURE(rows);
      const std::vector<Array> columns = columns_of_all_types(kind, rows, random);
      const Batch batch = batch_of(*layout, columns);
      const Codec codec = all_codecs.at((kind + rows) % all_codecs.size());
      const PartFile file = encode(layout, batch, 18000, random, codec);
      CHECK(file.part.rows == rows);
      CHECK(file.part.bytes == file.bytes.size());

      const auto reader = stock_reader(file);
      std::shared_ptr<arrow::Table> table;
      check(reader->ReadTable(&table));
      CHECK(same_rows(unwrap(table->CombineChunksToBatch()), batch));
      const auto footer = reader->parquet_reader()->metadata();
      CHECK(footer->num_row_groups() == file.part.blocks);
      for (int i = 0; i < footer->num_columns(); ++i) {
        CHECK(footer->schema()->Column(i)->schema_node()->field_id() ==
              raw(layout->schema.columns[i].id));
        const auto chunk = footer->RowGroup(0)->ColumnChunk(i);
        CHECK(chunk->compression() == to_parquet(codec));
        encodings.insert(chunk->encoding_stats().back().encoding);
      }
    }
  }
  CHECK(encodings == std::set{parquet::Encoding::PLAIN, parquet::Encoding::RLE_DICTIONARY,
                              parquet::Encoding::DELTA_BINARY_PACKED,
                              parquet::Encoding::DELTA_LENGTH_BYTE_ARRAY});
}

TEST_CASE("integers are not deltas where Spark could skip a stretch without a value") {
  const auto encoding = [](const Array& column) {
    Random random(2);
    const auto layout = layout_of({type_of(*column->type())});
    const PartFile file = encode(layout, batch_of(*layout, {column}), 1000, random);
    const auto footer = stock_reader(file)->parquet_reader()->metadata();
    return footer->RowGroup(0)->ColumnChunk(0)->encoding_stats().back().encoding;
  };
  const auto with_nulls = [](std::int64_t count) {
    std::vector<Value> values(1000);
    for (std::int64_t row = count; row < 1000; ++row) values[row] = row;
    return array_of({Kind::int64}, values);
  };
  CHECK(encoding(with_nulls(0)) == parquet::Encoding::DELTA_BINARY_PACKED);
  CHECK(encoding(with_nulls(1)) == parquet::Encoding::PLAIN);
  CHECK(encoding(unwrap(arrow::StructArray::Make(
            {with_nulls(0)}, {arrow::field("a", arrow::int64())}))) == parquet::Encoding::PLAIN);
}

TEST_CASE("a column that no dictionary fitted gets one again after three blocks") {
  constexpr std::int64_t block_rows = 20000;
  std::vector<Value> values;
  values.reserve(5 * block_rows);
  for (std::int64_t row = 0; row < 5 * block_rows; ++row)
    values.emplace_back(static_cast<double>(row < block_rows ? row : row % 3));
  const PartFile file = part_of_values({Kind::float64}, values, block_rows);
  const auto footer = stock_reader(file)->parquet_reader()->metadata();
  for (int block = 0; block < 5; ++block)
    CHECK(footer->RowGroup(block)->ColumnChunk(0)->has_dictionary_page() == (block == 4));
}

TEST_CASE("a wrapped page is valid for its codec, and is read where it lies") {
  for (const Codec codec : all_codecs) {
    const auto library = unwrap(arrow::util::Codec::Create(to_parquet(codec)));
    for (const std::size_t size : {1, 14, 15, 16, 269, 270, 271, 525, 65536, 131072, 300000}) {
      CAPTURE(size);
      std::string page(size, 0);
      std::ranges::generate(page, Random(size));
      ByteWriter scratch;
      const Bytes wrapped = Bytes::copy_of(wrap_page(codec, page, scratch));
      std::string found(size, 0);
      CHECK(unwrap(library->Decompress(
                std::ssize(wrapped.view()), reinterpret_cast<const std::uint8_t*>(wrapped.data()),
                std::ssize(found), reinterpret_cast<std::uint8_t*>(found.data()))) == size);
      CHECK((found == page));
      const std::string_view ours = decompress_page(codec, wrapped.view(), size, scratch);
      CHECK((ours == page));
      // A zstd block has at most 128 KiB.
      CHECK((ours.end() == wrapped.view().end()) == (codec != Codec::zstd || size <= 128 * kib));
      CHECK(failure_of([&] { decompress_page(codec, wrapped.view(), size - 1, scratch); }) ==
            "corrupt");
    }
  }
}

TEST_CASE("the bytes do not depend on how a block is sliced") {
  Random random(3);
  const auto layout = layout_of(all_types());
  std::vector<Array> columns;
  for (const Type& type : all_types()) {
    columns.push_back(column_of(type, Shape::extreme, Nulls::some, 3001, random));
  }
  const Batch batch = batch_of(*layout, columns);
  CHECK((encode(layout, batch, 2000, random).bytes == encode(layout, batch, 2000, random).bytes));
}

TEST_CASE("a part counts NULL and NaN, and bounds the other values") {
  const std::vector<Value> values{Value{}, 2.5, std::nan(""), -1.0, Value{}, Value{}, std::nan("")};
  const ColumnStats stats = stats_of_values({Kind::float64}, values, 2);
  CHECK(stats.nulls == 3);
  CHECK(stats.nans == 2);
  CHECK(std::get<double>(stats.lower) == -1.0);
  CHECK(std::get<double>(stats.upper) == 2.5);
}

TEST_CASE("a block with a NaN has no Parquet bounds, which readers would trust") {
  const PartFile file = part_of_values({Kind::float32}, {1.0, 2.0, 3.0, std::nan("")}, 2);
  const auto footer = stock_reader(file)->parquet_reader()->metadata();
  CHECK(footer->RowGroup(0)->ColumnChunk(0)->statistics()->HasMinMax());
  CHECK_FALSE(footer->RowGroup(1)->ColumnChunk(0)->statistics()->HasMinMax());
  CHECK(file.index()->chunk(0, only_column)->stats.nans == 0);
  CHECK(file.index()->chunk(1, only_column)->stats.nans == unknown_count);
}

TEST_CASE("a bound of zero covers both zeros") {
  for (const double zero : {0.0, -0.0}) {
    const ColumnStats stats = stats_of_values({Kind::float64}, {zero});
    CHECK(std::signbit(std::get<double>(stats.lower)));
    CHECK_FALSE(std::signbit(std::get<double>(stats.upper)));
  }
}

TEST_CASE("strings are bounded by unsigned bytes") {
  const ColumnStats stats = stats_of_values({Kind::string}, {"z", "é", "a"});
  CHECK(std::get<std::string>(stats.lower) == "a");
  CHECK(std::get<std::string>(stats.upper) == "é");
}

TEST_CASE("a long string's bounds are short, valid text on either side of it") {
  for (const std::string_view character : {"x", "\x7f", "¿", "日", "\uD7FF", "😀", "\U0010FFFF"}) {
    for (std::size_t lead = 1; lead <= 4; ++lead) {
      std::string value(lead, 'a');
      while (value.size() < 100) value += character;
      const ColumnStats stats = stats_of_values({Kind::string}, {value});
      for (const Value& bound : {stats.lower, stats.upper}) {
        CHECK(std::get<std::string>(bound).size() <= 64);
        CHECK(is_utf8(std::get<std::string>(bound)));
      }
      CHECK(std::get<std::string>(stats.lower) < value);
      CHECK(std::get<std::string>(stats.upper) > value);
    }
  }
}

TEST_CASE("a block with no short upper bound leaves the part without one") {
  const std::string highest(65, '\xff');
  for (const auto& values : {std::vector<Value>{highest, "a"}, std::vector<Value>{"a", highest}}) {
    const ColumnStats stats = stats_of_values({Kind::binary}, values, 1);
    CHECK(std::get<std::string>(stats.lower) == "a");
    CHECK(std::holds_alternative<std::monostate>(stats.upper));
  }
}

TEST_CASE("a part has statistics for its keys and its first 64 columns") {
  const Type type{Kind::int64};
  Layout layout = *layout_of(std::vector(70, type));
  const auto id = [&](std::size_t i) { return layout.schema.columns[i].id; };
  layout.keys.push_back({id(68), ShardingTable(type, 4)});
  Random random(1);
  const Batch batch = batch_of(layout, std::vector(70, array_of(type, {std::int64_t{5}})));
  const PartStats stats = encode(std::make_shared<Layout>(layout), batch, 9, random).part.stats;
  CHECK(stats.of({id(0), id(63), id(68)}).size() == 3);
  CHECK(stats.of({id(64), id(69)}).empty());
}

TEST_CASE("a decimal too large for its stored width is refused, not cut") {
  CHECK(failure_of([] { part_of_values(decimal_type(9, 2), {Int128{1} << 31}); }) == "invalid");
  CHECK(failure_of([] { part_of_values(decimal_type(18, 2), {-(Int128{1} << 64)}); }) == "invalid");
}

TEST_CASE("an encoder refuses other columns, no rows, and use after a failure") {
  const auto layout = layout_of({{Kind::int64}});
  const Batch right = batch_of(*layout, {array_of({Kind::int64}, {std::int64_t{1}})});
  const Batch wrong = batch_of(*layout_of({{Kind::float64}}), {array_of({Kind::float64}, {1.0})});
  CHECK(failure_of([&] { PartEncoder(layout).finish(); }) == "internal");
  CHECK(failure_of([&] { PartEncoder(layout).add_block({right->Slice(1)}); }) == "internal");
  PartEncoder encoder(layout);
  encoder.add_block({right});
  CHECK(failure_of([&] { encoder.add_block({right, wrong}); }) == "internal");
  CHECK(failure_of([&] { encoder.finish(); }) == "internal");
}

}  // namespace
}  // namespace hh::sample
