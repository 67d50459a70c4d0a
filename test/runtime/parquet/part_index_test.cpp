#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <doctest/doctest.h>
#include <parquet/arrow/reader.h>

#include "runtime/base/checksum.hpp"
#include "test/runtime/parquet/sample_rows.hpp"

namespace hh::sample {
namespace {

struct WidePart {
  Random random{11};
  std::shared_ptr<const Layout> layout = layout_of({{Kind::string}, {Kind::int64}, {Kind::binary}});
  Batch rows =
      batch_of(*layout, {column_of({Kind::string}, Shape::scattered, Nulls::none, 60000, random),
                         column_of({Kind::int64}, Shape::few, Nulls::some, 60000, random),
                         column_of({Kind::binary}, Shape::scattered, Nulls::none, 60000, random)});
  PartFile file = encode(layout, rows, 30000, random);
  std::shared_ptr<const PartIndex> index = file.index();

  std::string_view verdict(std::uint64_t offset, std::uint64_t size) const {
    return failure_of(
        [&] { index->verify(offset, std::string_view(file.bytes).substr(offset, size)); });
  }
};

TEST_CASE_FIXTURE(WidePart, "the tail starts with a CRC32C for every 64 KiB before it") {
  const std::string_view body = std::string_view(file.bytes).substr(0, file.part.tail_offset);
  std::string expected = "HHCRC32C";
  const auto add = [&](std::uint32_t x) { expected.append(reinterpret_cast<char*>(&x), 4); };
  add(1);
  add((body.size() + 65535) / 65536);
  for (std::size_t at = 0; at < body.size(); at += 65536) add(crc32c(body.substr(at, 65536)));
  CHECK(body.size() > 4 * 65536);
  CHECK((file.bytes.substr(body.size(), expected.size()) == expected));
  CHECK(crc32c(file.bytes.substr(body.size())) == file.part.tail_crc);
}

TEST_CASE_FIXTURE(WidePart, "any whole stripes verify, with or without the tail") {
  const std::uint64_t tail = file.part.tail_offset;
  CHECK(verdict(0, file.part.bytes) == "none");
  CHECK(verdict(0, tail) == "none");
  CHECK(verdict(stripe_bytes(1), 2 * stripe_bytes(1)) == "none");
  CHECK(verdict(stripe_bytes(1), file.part.bytes) == "none");
  CHECK(verdict(tail, file.part.bytes) == "none");

  CHECK(verdict(1, stripe_bytes(1) - 1) == "corrupt");
  CHECK(verdict(0, stripe_bytes(1) - 1) == "corrupt");
  CHECK(verdict(0, file.part.bytes - 1) == "corrupt");
  CHECK(verdict(tail + 1, file.part.bytes) == "corrupt");
  CHECK(failure_of([&] { index->verify(0, file.bytes + "x"); }) == "corrupt");
  CHECK(failure_of([&] {
          index->verify(0, file.bytes.substr(stripe_bytes(1), stripe_bytes(1)));
        }) == "corrupt");
}

TEST_CASE_FIXTURE(WidePart, "a flipped bit anywhere fails verification") {
  for (std::uint64_t at = file.part.bytes - 1; at < file.part.bytes; at -= 1 + random() % 2000) {
    const auto bit = static_cast<char>(1 << random() % 8);
    file.bytes[at] ^= bit;
    CHECK(verdict(0, file.part.bytes) == "corrupt");
    if (at >= file.part.tail_offset) CHECK(failure_of([&] { file.index(); }) == "corrupt");
    file.bytes[at] ^= bit;
  }
}

TEST_CASE_FIXTURE(WidePart, "a newer format is unsupported") {
  file.bytes[file.part.tail_offset + 8] = 3;
  CHECK(failure_of([&] { file.index(); }) == "corrupt");
  file.part.tail_crc = crc32c(file.bytes.substr(file.part.tail_offset));
  CHECK(failure_of([&] { file.index(); }) == "unsupported");
}

TEST_CASE_FIXTURE(WidePart, "a file that differs from its manifest entry is corrupt") {
  SUBCASE("rows") { ++file.part.rows; }
  SUBCASE("blocks") { --file.part.blocks; }
  SUBCASE("size") { file.bytes.pop_back(); }
  CHECK(failure_of([&] { file.index(); }) == "corrupt");
}

TEST_CASE_FIXTURE(WidePart, "ranges() is all that Parquet's reader needs for a column") {
  std::string sparse(file.bytes.size(), '\0');
  std::uint64_t end = 0;
  std::uint64_t total = 0;
  for (const ByteRange& range : index->ranges({layout->schema.columns[1].id, ColumnId{99}})) {
    CHECK(range.offset >= end);
    CHECK(verdict(range.offset, range.size) == "none");
    sparse.replace(range.offset, range.size, file.bytes, range.offset, range.size);
    end = range.end();
    total += range.size;
  }
  CHECK(end == file.part.bytes);
  CHECK(total < file.part.bytes / 2);
  CHECK(sparse.starts_with("PAR1"));

  const auto reader = unwrap(parquet::arrow::OpenFile(
      std::make_shared<arrow::io::BufferReader>(to_arrow(Bytes::copy_of(sparse))),
      arrow::default_memory_pool()));
  std::shared_ptr<arrow::Table> table;
  check(reader->ReadTable({1}, &table));
  CHECK(same_rows(unwrap(table->CombineChunksToBatch()), unwrap(rows->SelectColumns({1}))));
}

}  // namespace
}  // namespace hh::sample
