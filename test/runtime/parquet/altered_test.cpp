// Parts that were written before their table's columns changed.
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>

#include "runtime/parquet/block_pruning.hpp"
#include "test/runtime/parquet/sample_nested.hpp"
#include "test/runtime/parquet/scanned_part.hpp"

namespace hh::sample {
namespace {

struct Widening {
  Type from;
  Type to;
  std::vector<std::string> filters;  // The first matches a few neighbouring rows.
};

TEST_CASE("a widened column is read in its new type, and its old statistics still prune") {
  const std::vector<Widening> widenings{
      {{Kind::int32}, {Kind::int64}, {"c0 = 300", "c0 < 5000000000", "c0 >= 2147483647"}},
      {{Kind::int32}, {Kind::float64}, {"c0 = 300", "c0 < 300.5", "c0 > 299.5"}},
      {{Kind::int32}, decimal_type(12, 2), {"c0 = 300", "c0 < 300.01", "c0 > 299.99"}},
      {{Kind::float32}, {Kind::float64}, {"c0 = 25.25", "c0 = 'NaN'", "c0 > 1e39", "c0 = 0"}},
      {decimal_type(9, 2), decimal_type(12, 2), {"c0 = 1009", "c0 >= 9999999.99", "c0 < 1e9"}},
      {decimal_type(18, 3), decimal_type(38, 3), {"c0 = 100.9", "c0 > -1e30", "c0 IS NULL"}}};
  Random random(1);
  for (const Widening& widening : widenings) {
    const auto before = layout_of({widening.from});
    const auto after = layout_of({widening.to});
    const Schema& schema = after->schema;
    const Array written = column_of(widening.from, Shape::ascending, Nulls::some, 120000, random);
    PartFile file = encode(before, batch_of(*before, {written}), 40000, random);
    const Batch rows =
        batch_of(*after, {unwrap(arrow::compute::Cast(*written, to_arrow(widening.to)))});
    CHECK(same_rows(scan_part(file, {schema}), rows));
    for (const std::string& filter : widening.filters) {
      CAPTURE(filter);
      const Selection selection{schema, Predicate::parse(filter, schema), schema};
      const Batch expected = filter_rows(rows, schema, selection);
      CHECK(expected->num_rows() > 0);
      CHECK(selection.where.may_match(*after, file.part));
      CHECK(same_rows(scan_part(file, selection), expected));
    }
    const Selection few{schema, Predicate::parse(widening.filters[0], schema), schema};
    CHECK_FALSE(block_may_match(*file.index(), 0, few));
    const auto candidates = candidate_rows(*file.index(), 1, few.where, schema);
    REQUIRE(candidates.size() == 1);
    CHECK(candidates[0].end - candidates[0].begin < 40000);
  }
}

TEST_CASE("a widened float is compared with all the digits of a float64") {
  Random random(2);
  const auto before = layout_of({{Kind::float32}});
  PartFile file = encode(before, batch_of(*before, {array_of({Kind::float32}, {0.1})}), 1, random);
  const Schema schema = layout_of({{Kind::float64}})->schema;
  const auto count = [&](std::string_view filter) {
    return scan_part(file, {schema, Predicate::parse(filter, schema), schema})->num_rows();
  };
  CHECK(count("c0 <= 0.1") == 0);
  CHECK(count("c0 = 0.10000000149011612") == 1);
}

TEST_CASE("a nested column can be renamed, and is NULL when dropped and added again") {
  Random random(3);
  const Type type = parse_type("struct<m:map<string,list<time>>,n:int64>");
  const auto layout = layout_of({type, type, {Kind::int64}});
  const Batch rows = batch_of(*layout, {nested_column(type, 50, 3, random),
                                        nested_column(type, 50, 3, random), row_numbers(50)});
  PartFile file = encode(layout, rows, 20, random);
  Layout altered = *layout;
  altered.schema.columns[0].id = ColumnId{99};
  altered.schema.columns[1].name = "renamed";
  const Schema& schema = altered.schema;
  const Batch expected = batch_of(altered, {unwrap(arrow::MakeArrayOfNull(to_arrow(type), 50)),
                                            rows->column(1), rows->column(2)});
  const auto scan = [&](std::string_view filter) {
    return scan_part(file, {schema, Predicate::parse(filter, schema), schema});
  };
  CHECK(same_rows(scan(""), expected));
  CHECK(same_rows(scan("c0 IS NULL AND c2 >= 30"), expected->Slice(30)));
  CHECK(scan("c0 IS NOT NULL")->num_rows() == 0);
  CHECK(Predicate::parse("c0 IS NULL", schema).may_match(altered, file.part));
}

}  // namespace
}  // namespace hh::sample
