// Small files whose rows are large once they are decoded.
#include <arrow/api.h>
#include <arrow/io/file.h>
#include <doctest/doctest.h>
#include <parquet/arrow/writer.h>

#include "runtime/input/arrow/memory_allowance.hpp"
#include "test/runtime/input/loading.hpp"

using namespace hh;
using namespace hh::testing;

TEST_CASE("a long dictionary value is expanded a few rows at a time") {
  constexpr int short_rows = 20'000;
  constexpr int rows = short_rows + 600;
  arrow::Int32Builder ids;
  arrow::Int32Builder codes;
  for (int i = 0; i < rows; ++i) {
    check(ids.Append(i));
    check(codes.Append(i < short_rows ? 0 : 1));
  }
  arrow::StringBuilder texts;
  check(texts.AppendValues({"short", std::string(mib, 'x')}));
  const auto coded =
      unwrap(arrow::DictionaryArray::FromArrays(unwrap(codes.Finish()), unwrap(texts.Finish())));
  const auto table = arrow::Table::Make(arrow::schema({{"id", ids.type()}, {"v", coded->type()}}),
                                        {unwrap(ids.Finish()), coded});
  parquet::ArrowWriterProperties::Builder properties;
  SUBCASE("by the decoder") {}
  SUBCASE("by the conversion") { properties.store_schema(); }
  const TempFolder folder;
  const std::string path = folder.write("in.parquet", "");
  check(parquet::arrow::WriteTable(
      *table, arrow::default_memory_pool(), unwrap(arrow::io::FileOutputStream::Open(path)), rows,
      parquet::WriterProperties::Builder().dictionary_pagesize_limit(4 * mib)->build(),
      properties.build()));

  const auto input = Input::open({path}, {}, {});
  int next_id = 0;
  bool in_order = true;
  while (const auto chunk = input->next()) {
    for (const WriterRows& writer : segregate_whole(*chunk, input->schema()).writers) {
      for (const auto id : static_cast<const arrow::Int32Array&>(*writer.rows->column(0))) {
        in_order &= id == next_id++;
      }
    }
  }
  CHECK(in_order);
  CHECK(next_id == rows);
  CHECK(MemoryAllowance::pool()->max_memory() > mib);
  CHECK(MemoryAllowance::pool()->max_memory() < 200 * mib);
}
