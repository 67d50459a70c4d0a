#include <arrow/array/util.h>

#include "test/runtime/parquet/scanned_part.hpp"

namespace hh::sample {
namespace {

Selection select(const Schema& table, const std::vector<std::string>& names,
                 std::string_view where) {
  Selection selection{.where = Predicate::parse(where, table), .table = table};
  for (const std::string& name : names) selection.columns.columns.push_back(table.column(name));
  return selection;
}

TEST_CASE("every type comes back, whole and by chosen rows") {
  Random random(21);
  std::vector<Type> types = all_types();
  types.push_back({Kind::int32});
  const auto layout = layout_of(types);
  const Schema& schema = layout->schema;
  for (int kind = 0; kind < shape_count * nulls_count; ++kind) {
    for (const std::int64_t rows : {1, 15, 129, 514, 20011}) {
      CAPTURE(kind);
      CAPTURE(rows);
      std::vector<Array> columns = columns_of_all_types(kind, rows, random);
      columns.push_back(column_of({Kind::int32}, Shape::scattered, Nulls::none, rows, random));
      const Batch batch = batch_of(*layout, columns);
      PartFile file =
          encode(layout, batch, 18000, random, all_codecs.at(random() % all_codecs.size()));
      CHECK(same_rows(scan_part(file, {schema}), batch));
      for (const std::string_view where : {"c14 > 44950", "c14 > 0", "c14 > -44990"}) {
        const Selection selection{schema, Predicate::parse(where, schema), schema};
        CHECK(same_rows(scan_part(file, selection), filter_rows(batch, schema, selection)));
      }
    }
  }
}

TEST_CASE("the widest deltas, and values far larger than a page, come back") {
  const auto layout = layout_of({{Kind::int32}, {Kind::int64}, {Kind::int64}, {Kind::binary}});
  std::array<std::vector<Value>, 4> values;
  Random random(25);
  for (std::int64_t row = 0; row < 700; ++row) {
    const auto swing = [&](int bits) {
      const std::int64_t jitter = row < 2 ? 0 : row;
      return row % 2 == 0 ? jitter : (std::int64_t{1} << bits) - 1 - jitter;
    };
    values[0].emplace_back(INT32_MIN + swing(30));
    values[1].emplace_back(INT64_MAX - swing(55));
    values[2].emplace_back(swing(56));
    values[3].emplace_back(std::to_string(row) + std::string(row % 100 == 7 ? 2 * mib : 0, 'x'));
  }
  std::vector<Array> columns;
  for (const Column& column : layout->schema.columns) {
    columns.push_back(array_of(column.type, values[columns.size()]));
  }
  const Batch rows = batch_of(*layout, columns);
  PartFile file = encode(layout, rows, 700, random);
  CHECK(same_rows(scan_part(file, {layout->schema}), rows));
  const Selection some = select(layout->schema, {"c0", "c1", "c3"}, "c2 > 1000");
  CHECK(same_rows(scan_part(file, some), filter_rows(rows, layout->schema, some)));
}

// c0 numbers the rows, c1 is long text and c2 is scattered.
struct NumberedPart {
  static constexpr std::int64_t size = 60000;

  Random random{22};
  std::shared_ptr<const Layout> layout = layout_of({{Kind::int64}, {Kind::string}, {Kind::int32}});
  Schema schema = layout->schema;
  Batch rows =
      batch_of(*layout, {row_numbers(size),
                         column_of({Kind::string}, Shape::scattered, Nulls::some, size, random),
                         column_of({Kind::int32}, Shape::scattered, Nulls::none, size, random)});
  PartFile file = encode(layout, rows, size, random);

  BlockRows read(const std::vector<std::string>& names, std::string_view where) {
    return checked_read(file, *file.index(), 0, select(schema, names, where));
  }
};

TEST_CASE_FIXTURE(NumberedPart, "only the wanted columns and the matching rows' pages are read") {
  CHECK(read({"c0", "c1", "c2"}, "").bytes_read == file.part.tail_offset);
  CHECK(file.reads.size() == 1);
  CHECK(file.part.tail_offset > 8 * stripe_bytes(1));
  CHECK(read({"c0"}, "").bytes_read == stripe_bytes(1));

  const BlockRows one = read({"c1"}, "c0 = 31000");
  CHECK(same_rows(one.rows, unwrap(rows->SelectColumns({1}))->Slice(31000, 1)));
  CHECK(one.bytes_read <= 3 * stripe_bytes(1));

  const BlockRows none = read({"c1"}, "c2 = 1");  // Within every page's bounds.
  CHECK_FALSE(none.rows);
  CHECK(none.bytes_read == read({"c2"}, "").bytes_read);
  CHECK(read({"c1"}, "c0 < 0").bytes_read == 0);
}

TEST_CASE_FIXTURE(NumberedPart, "with no columns, a batch has only a row count") {
  const BlockRows all = read({}, "");
  CHECK(all.rows->num_rows() == size);
  CHECK(all.bytes_read == 0);
  CHECK(read({}, "c0 BETWEEN 8000 AND 8999").rows->num_rows() == 1000);
  CHECK_FALSE(read({}, "FALSE").rows);
}

TEST_CASE_FIXTURE(NumberedPart, "columns are found by id, and one that the part lacks is NULL") {
  std::swap(schema.columns[0].name, schema.columns[2].name);
  schema.columns[1].id = ColumnId{77};  // Dropped, and added again under the same name.
  const Batch found = read({"c1", "c2"}, "c2 >= 59990 AND c1 IS NULL").rows;
  CHECK(found->schema()->Equals(to_arrow(select(schema, {"c1", "c2"}, "").columns), true));
  CHECK(found->column(0)->Equals(unwrap(arrow::MakeArrayOfNull(arrow::utf8(), 10))));
  CHECK(found->column(1)->Equals(rows->column(0)->Slice(59990)));
  CHECK_FALSE(block_may_match(*file.index(), 0, select(schema, {}, "c1 <> 'x'")));
  CHECK(read({}, "c1 = 'x' OR c2 = 3").rows->num_rows() == 1);
}

TEST_CASE("a column that has been widened is read and filtered in its new type") {
  Random random(23);
  const auto layout = layout_of({decimal_type(5, 1)});
  const Array written = array_of(decimal_type(5, 1), {Int128{15}, Value{}, Int128{25}});
  PartFile file = encode(layout, batch_of(*layout, {written}), 9, random);
  const auto wider = layout_of({decimal_type(20, 3)});
  CHECK(same_rows(scan_part(file, select(wider->schema, {"c0"}, "c0 > 2")),
                  batch_of(*wider, {array_of(decimal_type(20, 3), {Int128{2500}})})));
}

TEST_CASE_FIXTURE(NumberedPart, "a flipped bit gives `corrupt` or the right rows") {
  for (const std::string_view where : {"", "c0 BETWEEN 30000 AND 30100"}) {
    const Selection selection = select(schema, {"c2", "c1"}, where);
    const Batch expected = filter_rows(rows, schema, selection);
    int refused = 0;
    int answered = 0;
    for (std::uint64_t at = 0; at < file.part.bytes;) {
      const auto bit = static_cast<char>(1 << random() % 8);
      file.bytes[at] ^= bit;
      Batch found;
      const std::string_view failure = failure_of([&] { found = scan_part(file, selection); });
      CHECK((found ? same_rows(found, expected) : failure == "corrupt"));
      ++(found ? answered : refused);
      file.bytes[at] ^= bit;
      at += 1 + random() % (at + 4000 < file.part.tail_offset ? 4000 : 40);
    }
    CHECK(refused > 100);
    if (!where.empty()) CHECK(answered > 100);
  }
}

TEST_CASE("every bit of a small part is covered") {
  Random random(24);
  const auto layout = layout_of({{Kind::int64}});
  PartFile file = encode(layout, batch_of(*layout, {row_numbers(15)}), 15, random);
  for (std::size_t bit = 0; bit < 8 * file.bytes.size(); ++bit) {
    file.bytes[bit / 8] ^= static_cast<char>(1 << bit % 8);
    CHECK(failure_of([&] { scan_part(file, {layout->schema}); }) == "corrupt");
    file.bytes[bit / 8] ^= static_cast<char>(1 << bit % 8);
  }
}

TEST_CASE_FIXTURE(NumberedPart, "a short read is corrupt, and a block past the last is invalid") {
  const auto index = file.index();
  CHECK(failure_of([&] { read_block(file.part, *index, 1, {schema}, file); }) == "invalid");
  file.bytes.resize(2 * stripe_bytes(1));
  CHECK(failure_of([&] { read_block(file.part, *index, 0, {schema}, file); }) == "corrupt");
}

}  // namespace
}  // namespace hh::sample
