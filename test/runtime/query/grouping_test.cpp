#include "runtime/query/grouping.hpp"

#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "test/runtime/model/table/value_arrays.hpp"

namespace hh {
namespace {

using GroupedRow = std::vector<Value>;
using Lines = std::vector<std::string>;

constexpr Int128 ten_to_18 = 1'000'000'000'000'000'000;
constexpr Int128 largest_decimal = ten_to_18 * ten_to_18 * 100 - 1;

Batch batch_of(const Schema& schema, const std::vector<GroupedRow>& rows) {
  arrow::ArrayVector arrays;
  for (const Column& column : schema.columns) {
    GroupedRow values;
    values.reserve(rows.size());
    for (const GroupedRow& row : rows) values.push_back(row[arrays.size()]);
    arrays.push_back(
        column.type.kind == Kind::time
            ? build_array<arrow::Time64Builder, std::int64_t, std::int64_t>(column.type, values)
            : array_of(column.type, values));
  }
  return arrow::RecordBatch::Make(to_arrow(schema), std::ssize(rows), arrays);
}

Lines lines_of(const Batch& rows) {
  Lines lines(rows->num_rows());
  for (const auto& column : rows->columns()) {
    for (std::int64_t row = 0; row < rows->num_rows(); ++row)
      lines[row] += unwrap(column->GetScalar(row))->ToString() + "|";
  }
  return lines;
}

struct Grouped {
  Lines lines;
  int passes = 0;
  std::size_t peak_bytes = 0;
};

Grouped grouped(const Grouping& grouping, const std::vector<GroupedRow>& rows,
                std::int64_t block = 37) {
  const Batch all = batch_of(grouping.input(), rows);
  Grouped result;
  const auto read = [&]() -> NextRows {
    ++result.passes;
    return [&, at = std::int64_t{0}]() mutable {
      return at < all->num_rows() ? all->Slice(std::exchange(at, at + block), block) : nullptr;
    };
  };
  const auto write = [&](const Batch& groups) {
    check(groups->ValidateFull());
    std::ranges::move(lines_of(groups), std::back_inserter(result.lines));
  };
  const auto uses = [&](std::size_t bytes) {
    result.peak_bytes = std::max(result.peak_bytes, bytes);
  };
  group_rows(grouping, {read, write, uses});
  return result;
}

// SQL's order, in which NaN is the greatest number and equals itself, and -0.0 equals 0.0.
bool sql_less(const Value& left, const Value& right) {
  const auto is_nan = [](const Value& value) {
    return std::holds_alternative<double>(value) && std::isnan(std::get<double>(value));
  };
  return is_nan(right) ? !is_nan(left) : left < right;
}

Value model_result(AggregateFunction function, GroupedRow values) {
  std::erase(values, Value{});
  if (function == AggregateFunction::count) return std::ssize(values);
  if (values.empty()) return {};
  if (function == AggregateFunction::min) return *std::ranges::min_element(values, sql_less);
  if (function == AggregateFunction::max) return *std::ranges::max_element(values, sql_less);
  double real = 0;
  Int128 exact = 0;
  for (const Value& value : values) {
    if (const auto* number = std::get_if<double>(&value)) real += *number;
    if (const auto* number = std::get_if<std::int64_t>(&value)) exact += *number;
    if (const auto* number = std::get_if<Int128>(&value)) exact += *number;
  }
  return std::holds_alternative<double>(values[0]) ? Value{real} : Value{exact};
}

// The groups in the order in which they first appear.
Lines model_lines(const Grouping& grouping, const std::vector<GroupedRow>& rows) {
  const auto same = [](const Value& a, const Value& b) {
    return !sql_less(a, b) && !sql_less(b, a);
  };
  std::vector<GroupedRow> groups;
  std::vector<std::vector<const GroupedRow*>> members;
  for (const GroupedRow& row : rows) {
    GroupedRow key(row.begin(), row.begin() + std::ssize(grouping.keys.columns));
    std::ranges::replace(key, Value{-0.0}, Value{0.0});
    std::size_t group = 0;
    while (group < groups.size() && !std::ranges::equal(groups[group], key, same)) ++group;
    if (group == groups.size()) groups.push_back(key);
    members.resize(groups.size());
    members[group].push_back(&row);
  }
  const Schema input = grouping.input();
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (const auto& [function, column] : grouping.aggregates) {
      GroupedRow values;
      values.reserve(members[group].size());
      for (const GroupedRow* row : members[group])
        values.push_back(column ? (*row)[input.index_of(column->id)] : Value{std::int64_t{1}});
      groups[group].push_back(model_result(function, std::move(values)));
    }
  }
  return lines_of(batch_of(grouping.output(), groups));
}

template <class... Numbers>
GroupedRow integers(Numbers... numbers) {
  return {Value{}, Value{std::int64_t{numbers}}...};
}

GroupedRow awkward_values(const Type& type) {
  if (type.kind == Kind::boolean) return integers(0, 1);
  if (type.kind == Kind::int32) return integers(INT32_MIN, -1, 0, 1, INT32_MAX);
  if (type.kind == Kind::int64) return integers(INT64_MIN, -1, 0, 1LL << 32, INT64_MAX);
  if (type.kind == Kind::time) return integers(0, 1, 86'399'999'999);
  if (is_moment(type)) return integers(-20'000, -1, 0, 1, 20'000);
  if (is_real(type))
    return {{}, 0.0, -0.0, 0.5, -3.25, 0x1p100, -HUGE_VAL, std::nan(""), -std::nan("0x40000000")};
  if (type.kind == Kind::decimal)
    return {{}, Int128{0}, Int128{-1}, Int128{1} << 64, largest_decimal / 1000, -ten_to_18 * 99};
  return {{}, "", "a", "A", std::string("a\0", 2), "é", std::string(40, 'z')};
}

std::vector<GroupedRow> random_rows(const Schema& schema, std::mt19937_64& random) {
  std::vector<GroupedRow> rows(200);
  for (const Column& column : schema.columns) {
    const GroupedRow values = awkward_values(column.type);
    for (GroupedRow& row : rows) row.push_back(values[random() % values.size()]);
  }
  return rows;
}

// Every function of a column of every type.
Grouping every_aggregate(const std::vector<Type>& key_types, const std::vector<Type>& types) {
  int columns = 0;
  const auto new_column = [&](const Type& type) {
    ++columns;
    return Column{ColumnId{columns}, fmt::format("c{}", columns), type};
  };
  Grouping grouping{.aggregates = {Aggregate::parse("count", {})}};
  for (const Type& type : key_types) grouping.keys.columns.push_back(new_column(type));
  for (const Type& type : types) {
    const Column column = new_column(type);
    for (const std::string_view function : {"count", "sum", "min", "max"}) {
      if (function != "sum" || is_number(type))
        grouping.aggregates.push_back(Aggregate::parse(function, column));
    }
  }
  return grouping;
}

std::vector<Type> flat_types() {
  std::vector<Type> types;
  for (const char* name : {"bool", "int32", "int64", "float32", "float64", "decimal(38,2)", "date",
                           "timestamp", "timestamptz", "string", "binary", "time"})
    types.push_back(parse_type(name));
  return types;
}

Lines sorted(Lines lines) {
  std::ranges::sort(lines);
  return lines;
}

}  // namespace

TEST_CASE("every aggregate by every type of key is as in a plain model, in one pass or many") {
  std::mt19937_64 random(1);
  for (const Type& key : flat_types()) {
    CAPTURE(type_name(key));
    Grouping grouping = every_aggregate({key, {Kind::string}}, flat_types());
    const std::vector<GroupedRow> rows = random_rows(grouping.input(), random);
    const Lines expected = model_lines(grouping, rows);
    const Grouped whole = grouped(grouping, rows);
    CHECK(whole.passes == 1);
    CHECK(whole.lines == expected);

    grouping.memory_bytes = 8 * kib;
    const Grouped split = grouped(grouping, rows);
    CHECK(split.passes > 1);
    CHECK(split.peak_bytes <= grouping.memory_bytes);
    CHECK(sorted(split.lines) == sorted(expected));
    CHECK(grouped(grouping, rows).lines == split.lines);
  }
}

TEST_CASE("without keys there is one group, whatever the memory, and even of no rows") {
  std::mt19937_64 random(2);
  Grouping grouping = every_aggregate({}, flat_types());
  grouping.memory_bytes = 1;
  const std::vector<GroupedRow> rows = random_rows(grouping.input(), random);
  CHECK(grouped(grouping, rows).lines == model_lines(grouping, rows));
  CHECK(grouped(every_aggregate({}, {{Kind::int64}}), {}).lines == Lines{"0|0|null|null|null|"});
  CHECK(grouped(every_aggregate({{Kind::int64}}, {}), {}).lines.empty());
}

TEST_CASE("more groups than fill one batch keep their order") {
  std::vector<GroupedRow> rows;
  Lines expected;
  for (std::int64_t key = 17'000; key > 0; --key) {
    rows.push_back({key});
    expected.push_back(fmt::format("{}|1|", key));
  }
  CHECK(grouped(every_aggregate({{Kind::int64}}, {}), rows, 5000).lines == expected);
}

TEST_CASE("a sum is exact up to 38 digits, and an error beyond them") {
  const Grouping sum{
      .aggregates = {Aggregate::parse("sum", Column{ColumnId{1}, "n", decimal_type(38, 0)})}};
  for (const Int128 sign : {1, -1}) {
    const GroupedRow largest{sign * largest_decimal};
    CHECK(grouped(sum, {largest, {sign}, {-sign}}).lines ==
          Lines{(sign < 0 ? "-" : "") + std::string(38, '9') + "|"});
    CHECK_THROWS_WITH(grouped(sum, {largest, {sign}}), doctest::Contains("overflows"));
    // These wrap around 128 bits to a number that would fit.
    CHECK_THROWS_WITH(grouped(sum, std::vector(4, largest)), doctest::Contains("overflows"));
  }
}

TEST_CASE("groups that no hash can part are an error") {
  Grouping grouping = every_aggregate({{Kind::int64}}, {});
  grouping.memory_bytes = 1;
  std::vector<GroupedRow> rows(1000);
  for (std::int64_t key = 0; GroupedRow & row : rows) row = {++key};
  CHECK_THROWS_WITH(grouped(grouping, rows, 1000), doctest::Contains("passes"));
}

TEST_CASE("what has no meaning is refused") {
  const Column text{ColumnId{1}, "s", {Kind::string}};
  const Column list{ColumnId{2}, "l", list_type({Kind::int64})};
  CHECK_THROWS_WITH(Aggregate::parse("avg", text), doctest::Contains("count, sum, min or max"));
  CHECK_THROWS_WITH(Aggregate::parse("min", {}), doctest::Contains("needs a column"));
  CHECK_THROWS_WITH(Aggregate::parse("sum", text), doctest::Contains("cannot sum"));
  CHECK_THROWS_WITH(Aggregate::parse("max", list), doctest::Contains("only aggregate"));
  CHECK(Aggregate::parse("count", list).result_type() == Type{Kind::int64});
  CHECK_THROWS_WITH(every_aggregate({list.type}, {}).input(), doctest::Contains("cannot group"));
}

}  // namespace hh
