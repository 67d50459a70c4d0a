// Writes parts into a folder for other_readers.py, each beside an Arrow file of the same rows.
#include <arrow/array/array_base.h>
#include <arrow/io/file.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include "test/runtime/parquet/sample_nested.hpp"
#include "test/support/arrow_types.hpp"

namespace hh::sample {
namespace {

constexpr std::int64_t sample_size = 35015;  // A block of many pages and one of 15 rows.

std::vector<Array> flat_columns(Shape shape, Random& random) {
  std::vector<Array> columns;
  for (int nulls = 0; nulls < nulls_count; ++nulls) {
    for (const Type& type : all_types()) {
      columns.push_back(column_of(type, shape, static_cast<Nulls>(nulls), sample_size, random));
    }
  }
  return columns;
}

std::vector<Array> nested_columns(Random& random) {
  std::vector<Type> types{parse_type("list<list<string>>"), parse_type("map<int32,list<int64>>"),
                          parse_type(R"(list<struct<"a.b":map<int32,bool>,c:struct<d:date>>>)")};
  for (const Type& type : all_types()) {
    types.push_back(list_type(type));
    types.push_back(struct_type({{"a", type}}));
  }
  std::vector<Array> columns(types.size());
  for (std::size_t i = 0; i < types.size(); ++i) {
    columns[i] = nested_column(types[i], sample_size, 3, random);
  }
  return columns;
}

// Adds a first column that numbers the rows.
void write_sample(const std::string& stem, std::vector<Array> columns, Codec codec,
                  Random& random) {
  columns.insert(columns.begin(), row_numbers(sample_size));
  std::vector<Type> types(columns.size());
  for (std::size_t i = 0; i < types.size(); ++i) types[i] = type_of(*columns[i]->type());
  const auto layout = layout_of(types);
  const Batch batch = batch_of(*layout, columns);

  const auto part = unwrap(arrow::io::FileOutputStream::Open(stem + ".parquet"));
  check(part->Write(encode(layout, batch, 35000, random, codec).bytes));
  check(part->Close());
  const auto expected = unwrap(arrow::io::FileOutputStream::Open(stem + ".arrow"));
  const auto writer = unwrap(arrow::ipc::MakeFileWriter(expected, batch->schema()));
  check(writer->WriteRecordBatch(*batch));
  check(writer->Close());
  check(expected->Close());
}

}  // namespace
}  // namespace hh::sample

int main(int argc, char** argv) {
  using namespace hh::sample;
  if (argc != 2) {
    fmt::print(stderr, "usage: write_samples FOLDER\n");
    return 2;
  }
  Random random(5);
  for (int shape = 0; shape < shape_count; ++shape) {
    write_sample(fmt::format("{}/{}", argv[1], shape),
                 flat_columns(static_cast<Shape>(shape), random),
                 all_codecs.at(shape % all_codecs.size()), random);
  }
  write_sample(fmt::format("{}/nested", argv[1]), nested_columns(random), hh::Codec::lz4, random);
}
