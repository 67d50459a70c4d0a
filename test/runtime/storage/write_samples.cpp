// Writes parts into a folder for other_readers.py, each beside an Arrow file of the same rows.
#include <arrow/io/file.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include "test/runtime/storage/sample_rows.hpp"

namespace hh::sample {
namespace {

void write_sample(const std::string& stem, Shape shape, std::int64_t rows, Random& random) {
  std::vector<Value> numbers(rows);
  for (std::int64_t row = 0; row < rows; ++row) numbers[row] = row;
  std::vector<Type> types{{Kind::int64}};
  std::vector<Array> columns{array_of(types[0], numbers)};
  for (int nulls = 0; nulls < nulls_count; ++nulls) {
    for (const Type type : all_types()) {
      types.push_back(type);
      columns.push_back(column_of(type, shape, static_cast<Nulls>(nulls), rows, random));
    }
  }
  const auto layout = layout_of(types);
  const Batch batch = batch_of(*layout, columns);

  const auto part = unwrap(arrow::io::FileOutputStream::Open(stem + ".parquet"));
  check(part->Write(encode(layout, batch, 35000, random).bytes));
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
    // A block of many pages and one of 15 rows.
    write_sample(fmt::format("{}/{}", argv[1], shape), static_cast<Shape>(shape), 35015, random);
  }
}
