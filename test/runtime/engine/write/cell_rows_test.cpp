#include "runtime/engine/write/cell_rows.hpp"

#include <arrow/record_batch.h>
#include <doctest/doctest.h>

#include "test/runtime/parquet/sample_nested.hpp"

namespace hh::sample {
namespace {

class MemoryFile final : public File {
 public:
  Bytes read(ByteRange range) override {
    return Bytes::copy_of(bytes_.substr(range.offset, range.size));
  }
  void write(std::uint64_t offset, std::string_view bytes) override {
    bytes_.replace(offset, bytes.size(), bytes);
  }
  std::uint64_t size() override { return bytes_.size(); }
  void start_sync() override {}
  void sync() override {}

 private:
  std::string bytes_;
};

TEST_CASE("nested rows survive being gathered and spilled") {
  for (int seed = 0; seed < 200; ++seed) {
    Random random(seed);
    Type type = random_nested_type(1 + seed % 4, random);
    if (seed == 0) {
      for (int level = 2; level < max_nesting; ++level) type = struct_type({{"a", type}});
    }
    CAPTURE(type_name(type));
    const auto layout = layout_of({type});
    const Batch rows = batch_of(*layout, {nested_column(type, 100, 3, random)});
    const auto arrived =
        std::make_shared<ArrivedRows>(rows, kib, std::make_shared<std::atomic<std::size_t>>());
    CellRows cell;
    SpillFile spill{std::make_shared<MemoryFile>()};
    std::vector<Batch> expected;
    for (int run = 0; run < 12; ++run) {
      const std::size_t first = random() % 90;
      const std::size_t count = 1 + random() % 10;
      cell.add(arrived, first, count);
      expected.push_back(rows->Slice(first, count));
      if (run % 5 == 4) cell.spill(spill, rows->schema());
    }
    std::vector<Batch> loaded;
    for (const BatchSlice& slice : cell.load(rows->schema())) loaded.push_back(slice.batch());
    CHECK(same_rows(join(rows->schema(), loaded), join(rows->schema(), expected)));
  }
}

}  // namespace
}  // namespace hh::sample
