#include "runtime/model/types/coded_columns.hpp"

#include "runtime/model/types/rows_digest.hpp"
#include "runtime/model/types/take_rows.hpp"
#include "test/runtime/parquet/scanned_part.hpp"

namespace hh::sample {
namespace {

std::vector<Batch> blocks_of(PartFile& file, const Selection& selection) {
  std::vector<Batch> blocks;
  blocks.reserve(file.part.blocks);
  for (std::uint32_t block = 0; block < file.part.blocks; ++block)
    blocks.push_back(read_block(file.part, *file.index(), block, selection, file).rows);
  return blocks;
}

std::int64_t coded_columns(const Batch& rows) {
  return std::ranges::count_if(rows->column_data(),
                               [](const ColumnData& column) { return !!column->dictionary; });
}

TEST_CASE("rows that are moved as codes give the same rows, digest and file as plain ones") {
  Random random(5);
  const auto layout = layout_of(all_types());
  const Schema& schema = layout->schema;
  Selection coded{schema};
  for (const Column& column : schema.columns) coded.may_be_coded.push_back(column.id);

  std::int64_t stayed_coded = 0;
  std::int64_t were_decoded = 0;
  for (int kind = 0; kind < shape_count * nulls_count; ++kind) {
    // The last block of the second is too small for a dictionary.
    for (const std::int64_t rows : {6000, 6010}) {
      CAPTURE(kind);
      CAPTURE(rows);
      const std::vector<Array> columns = columns_of_all_types(kind, rows, random);
      const Batch plain = batch_of(*layout, columns);
      PartFile file = encode(layout, plain, 2000, random);
      const std::vector<Batch> blocks = blocks_of(file, coded);
      std::vector<std::uint32_t> order = every_row(rows);
      std::ranges::shuffle(order, random);

      const Batch expected = take_rows(plain, order)->Slice(3);
      const Batch taken = NumberedRows(blocks).take(order)->Slice(3);
      stayed_coded += coded_columns(taken);
      were_decoded += coded_columns(blocks.front()) - coded_columns(taken);
      CHECK(taken->ValidateFull().ok());
      CHECK(same_rows(decoded(taken), expected));
      CHECK(decoded_size(*taken) + kib * columns.size() >= decoded_size(*expected));
      CHECK(RowsDigest::of(*taken, schema).sum == RowsDigest::of(*expected, schema).sum);
      CHECK(encode(layout, taken, 2500, random).bytes ==
            encode(layout, expected, 2500, random).bytes);
    }
  }
  CHECK(stayed_coded > 50);
  CHECK(were_decoded > 50);
}

TEST_CASE("0.0 and -0.0 stay apart in a shared dictionary") {
  Random random(6);
  const auto layout = layout_of({{Kind::float64}});
  std::vector<Value> values(100, 0.0);
  values.resize(200, -0.0);
  const Batch plain = batch_of(*layout, {array_of({Kind::float64}, values)});
  PartFile file = encode(layout, plain, 100, random);
  const Selection coded{.columns = layout->schema, .may_be_coded = {layout->schema.columns[0].id}};
  const Batch taken = NumberedRows(blocks_of(file, coded)).take(every_row(200));
  CHECK(coded_columns(taken) == 1);
  CHECK(same_rows(decoded(taken), plain));
}

}  // namespace
}  // namespace hh::sample
