#include "bench/kernels/storage/order_lines.hpp"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/csv/reader.h>
#include <arrow/datum.h>
#include <arrow/io/file.h>
#include <arrow/table.h>

#include <cstdlib>
#include <random>

namespace hh {
namespace {

constexpr std::int64_t generated_rows = 6'000'000;
constexpr std::size_t key_count = 3;
constexpr std::uint32_t bucket_count = 4;

Layout lineitem_layout() {
  Layout layout;
  const auto add = [&](Kind kind, std::initializer_list<const char*> names) {
    for (const char* name : names) {
      layout.last_column_id = static_cast<ColumnId>(layout.schema.columns.size() + 1);
      layout.schema.columns.push_back({layout.last_column_id, name, {kind}});
    }
  };
  add(Kind::int64, {"l_orderkey", "l_partkey", "l_suppkey", "l_linenumber", "l_quantity"});
  add(Kind::float64, {"l_extendedprice", "l_discount", "l_tax"});
  add(Kind::string, {"l_returnflag", "l_linestatus"});
  add(Kind::date, {"l_shipdate", "l_commitdate", "l_receiptdate"});
  add(Kind::string, {"l_shipinstruct", "l_shipmode", "l_comment"});
  for (std::size_t k = 0; k < key_count; ++k) {
    layout.keys.push_back(
        {layout.schema.columns[k].id, ShardingTable({Kind::int64}, bucket_count)});
  }
  return layout;
}

template <class Builder, class Make>
std::shared_ptr<arrow::Array> generate_column(Make make) {
  Builder builder;
  for (std::int64_t row = 0; row < generated_rows; ++row) check(builder.Append(make(row)));
  return unwrap(builder.Finish());
}

Batch generate_rows(const Schema& schema) {
  std::minstd_rand random(1);
  const auto below = [&](std::size_t limit) { return static_cast<std::int32_t>(random() % limit); };
  const auto integers = [&](int limit) {
    return generate_column<arrow::Int64Builder>([&](auto) { return 1 + below(limit); });
  };
  const auto cents = [&](int limit) {
    return generate_column<arrow::DoubleBuilder>([&](auto) { return below(limit) / 100.0; });
  };
  const auto dates = [&] {
    return generate_column<arrow::Date32Builder>([&](auto) { return 8036 + below(2526); });
  };
  const auto one_of = [&](const std::vector<std::string_view>& words) {
    return generate_column<arrow::StringBuilder>([&](auto) { return words[below(words.size())]; });
  };
  std::vector<std::string> words(200);
  for (std::string& word : words) {
    for (int left = 3 + below(8); left > 0; --left) word += static_cast<char>('a' + below(26));
  }
  std::string prose;
  while (prose.size() < 8 * mib) prose += words[below(1 + below(words.size()))] + ' ';
  const auto comment = [&](auto) {
    const std::size_t start = below(prose.size() - 50);
    return std::string_view(prose).substr(start, 10 + below(34));
  };
  return arrow::RecordBatch::Make(
      to_arrow(schema), generated_rows,
      {generate_column<arrow::Int64Builder>([](std::int64_t row) { return row / 4 * 4; }),
       integers(200'000), integers(10'000), integers(7), integers(50), cents(10'000'000), cents(11),
       cents(9), one_of({"A", "N", "R"}), one_of({"F", "O"}), dates(), dates(), dates(),
       one_of({"DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"}),
       one_of({"AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"}),
       generate_column<arrow::StringBuilder>(comment)});
}

Batch load_rows(const char* path, const Schema& schema) {
  auto convert = arrow::csv::ConvertOptions::Defaults();
  for (const Column& column : schema.columns) {
    convert.column_types[column.name] = to_arrow(column.type);
    convert.include_columns.push_back(column.name);
  }
  const auto reader = unwrap(arrow::csv::TableReader::Make(
      arrow::io::default_io_context(), unwrap(arrow::io::ReadableFile::Open(path)),
      arrow::csv::ReadOptions::Defaults(), arrow::csv::ParseOptions::Defaults(), convert));
  const Batch rows = unwrap(unwrap(reader->Read())->CombineChunksToBatch());
  return arrow::RecordBatch::Make(to_arrow(schema), rows->num_rows(), rows->columns());
}

std::vector<Batch> split_into_cells(const Layout& layout, const Batch& rows) {
  std::vector<CellIndex> cell_of(rows->num_rows());
  std::vector<std::uint32_t> hashes(cell_of.size());
  for (std::size_t k = 0; k < key_count; ++k) {
    hash_column({Kind::int64}, *rows->column(static_cast<int>(k)), hashes);
    for (std::size_t row = 0; row < hashes.size(); ++row) {
      const Bucket bucket = layout.keys[k].sharding.bucket_of_hash(hashes[row]);
      cell_of[row] = cell_of[row] * bucket_count + raw(bucket);
    }
  }
  std::vector<arrow::UInt64Builder> members(layout.cell_count());
  for (std::size_t row = 0; row < cell_of.size(); ++row) check(members[cell_of[row]].Append(row));
  std::vector<Batch> cells;
  cells.reserve(members.size());
  for (arrow::UInt64Builder& positions : members) {
    cells.push_back(unwrap(arrow::compute::Take(rows, unwrap(positions.Finish()))).record_batch());
  }
  return cells;
}

}  // namespace

const OrderLines& order_lines() {
  static const OrderLines lines = [] {
    const auto layout = std::make_shared<const Layout>(lineitem_layout());
    const char* path = std::getenv("HH_BENCH_LINEITEM");
    const Batch rows =
        path != nullptr ? load_rows(path, layout->schema) : generate_rows(layout->schema);
    return OrderLines{layout, split_into_cells(*layout, rows), rows->num_rows()};
  }();
  return lines;
}

}  // namespace hh
