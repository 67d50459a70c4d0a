#include <arrow/array/array_nested.h>
#include <arrow/array/util.h>
#include <arrow/json/from_string.h>

#include <map>

#include "test/runtime/parquet/sample_nested.hpp"
#include "test/runtime/parquet/scanned_part.hpp"
#include "test/support/arrow_types.hpp"

namespace hh::sample {
namespace {

// c0 numbers the rows, c1 is nested, and c2, which comes after its leaves, is scattered.
struct NestedPart {
  std::shared_ptr<const Layout> layout;
  Schema schema;
  Batch rows;
  PartFile file;

  NestedPart(const Array& nested, std::int64_t block_rows, Random& random)
      : layout(layout_of({{Kind::int64}, type_of(*nested->type()), {Kind::int32}})),
        schema(layout->schema),
        rows(batch_of(*layout, {row_numbers(nested->length()), nested,
                                column_of({Kind::int32}, Shape::scattered, Nulls::none,
                                          nested->length(), random)})),
        file(encode(layout, rows, block_rows, random)) {}

  Selection where(std::string_view filter) const {
    return {schema, Predicate::parse(filter, schema), schema};
  }

  void check_scans() {
    CHECK(same_rows(scan_part(file, {schema}), rows));
    for (const std::string_view filter : {"c2 > 44000", "c2 > 0", "c0 = 2", "c0 > 4100",
                                          "c1 IS NULL", "c1 IS NOT NULL AND c2 < 0"}) {
      CAPTURE(filter);
      CHECK(same_rows(scan_part(file, where(filter)), filter_rows(rows, schema, where(filter))));
    }
  }
};

Array from_json(std::string_view type, const std::string& values) {
  return unwrap(arrow::json::ArrayFromJSONString(to_arrow(parse_type(type)), values));
}

TEST_CASE("random nested columns come back, whole and by chosen rows") {
  for (int seed = 0; seed < 150; ++seed) {
    Random random(seed);
    const Type type = random_nested_type(1 + seed % 4, random);
    CAPTURE(seed);
    CAPTURE(type_name(type));
    const std::int64_t rows = std::array{1, 9, 130, 700, 6000}[seed % 5];
    NestedPart part(nested_column(type, rows, 4, random), 5000, random);
    part.check_scans();
    const ColumnStats stats = part.file.part.stats.of({part.schema.columns[1].id}).at(0);
    CHECK(stats.nulls == part.rows->column(1)->null_count());
  }
}

TEST_CASE("NULL, empty and holding NULL stay apart, and only the first IS NULL") {
  Random random(1);
  for (const auto& [type, values] : std::map<std::string, std::string>{
           {"list<list<string>>", R"([null, [], [null], [[]], [[null]], [[""]]])"},
           {"struct<a:struct<b:bool>>", R"([null, {}, {"a": {}}, {"a": {"b": false}}])"},
           {"map<string,list<time>>", R"([null, [], [["", null]], [["k", []], ["k", [null]]]])"}}) {
    NestedPart part(from_json(type, values), 1, random);
    part.check_scans();
    CHECK(same_rows(scan_part(part.file, part.where("c1 IS NULL")), part.rows->Slice(0, 1)));
    for (std::uint32_t block = 0; block < part.file.part.blocks; ++block) {
      const auto may_match = [&](std::string_view filter) {
        return block_may_match(*part.file.index(), block, part.where(filter));
      };
      CHECK(may_match("c1 IS NULL") == (block == 0));
      CHECK(may_match("c1 IS NOT NULL") == (block != 0));
    }
  }
}

TEST_CASE("the deepest types come back") {
  Random random(2);
  for (const Kind kind : {Kind::list, Kind::structure, Kind::map}) {
    std::string type = "int32";
    std::string value = "7";
    for (int level = 0; level < max_nesting; level += kind == Kind::map ? 2 : 1) {
      const char* opening = kind == Kind::list  ? "list<"
                            : kind == Kind::map ? "map<int32,"
                                                : "struct<a:";
      type = fmt::format("{}{}>", opening, type);
      value = kind == Kind::map ? fmt::format("[[1,{}]]", value) : fmt::format("[{}]", value);
    }
    NestedPart(from_json(type, fmt::format("[{0}, null, {0}]", value)), 3, random).check_scans();
  }
}

Array lists_of(const Array& elements, const std::string& offsets) {
  return unwrap(arrow::ListArray::FromArrays(to_arrow(list_type(type_of(*elements->type()))),
                                             *from_json("int32", offsets), *elements));
}

TEST_CASE("a list far longer than a page, and elements far larger, come back") {
  Random random(3);
  const Array many = column_of({Kind::int64}, Shape::extreme, Nulls::some, 300000, random);
  NestedPart(lists_of(many, "[0, 1, 1, 299990, 300000]"), 9, random).check_scans();
  const Array large = array_of({Kind::binary}, {std::string(3 * mib, 'a'), Value{}, std::string(),
                                                std::string(2 * mib, 'b')});
  NestedPart(lists_of(large, "[0, 0, 1, 4]"), 9, random).check_scans();
}

TEST_CASE("a lookup reads only its pages of each leaf, and verifies them") {
  Random random(4);
  constexpr std::int64_t rows = 30000;
  const Array text = column_of({Kind::string}, Shape::scattered, Nulls::some, 2 * rows, random);
  const Array pairs =
      unwrap(arrow::StructArray::Make({text, text}, std::vector<std::string>{"a", "b"}));
  std::string offsets = "[0";
  for (std::int64_t row = 1; row <= rows; ++row) offsets += fmt::format(",{}", 2 * row);
  NestedPart part(lists_of(pairs, offsets + "]"), rows, random);
  const auto index = part.file.index();
  const Selection one = part.where("c0 = 17000");
  const BlockRows found = checked_read(part.file, *index, 0, one);
  CHECK(same_rows(found.rows, part.rows->Slice(17000, 1)));
  CHECK(found.bytes_read < part.file.part.tail_offset / 3);

  for (const ByteRange& read : std::vector(part.file.reads)) {
    part.file.bytes[read.offset + read.size / 2] ^= 1;
    CHECK(failure_of([&] { scan_part(part.file, one); }) == "corrupt");
    part.file.bytes[read.offset + read.size / 2] ^= 1;
  }
  const ChunkIndex& chunk = *index->chunk(0, part.schema.columns[1].id);
  const ByteRange promised = index->ranges({part.schema.columns[1].id}).front();
  CHECK(promised.offset <= chunk.leaves.front().bytes.offset);
  CHECK(promised.end() >= chunk.leaves.back().bytes.end());
}

TEST_CASE("a map's key that is NULL is refused") {
  Random random(5);
  const auto maps = from_json("map<int32,int32>", "[[[1, 2]]]")->data()->Copy();
  maps->child_data[0]->child_data[0] = from_json("int32", "[null]")->data();
  const auto layout = layout_of({parse_type("map<int32,int32>")});
  const Batch rows = arrow::RecordBatch::Make(to_arrow(layout->schema), 1, {maps});
  CHECK(failure_of([&] { PartEncoder(layout).add_block({rows}); }) == "invalid");
}

}  // namespace
}  // namespace hh::sample
