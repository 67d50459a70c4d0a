#include <doctest/doctest.h>

#include <cmath>

#include "test/runtime/model/table/vectors.hpp"
#include "test/runtime/query/test_rows.hpp"
#include "test/support/buckets.hpp"

namespace hh {
namespace {

using Positions = std::vector<std::uint32_t>;

const TestRows& vector_rows() {
  static const TestRows rows = [] {
    const auto vectors = read_vectors("filters.json");
    TestRows read;
    for (const auto& column : vectors.at("columns")) {
      const Type type = parse_type(column.at("type").get<std::string>());
      std::vector<Value> values;
      for (std::size_t row = 0; row < vectors.at("rows"); ++row) {
        values.push_back(vector_value(type, column.at("values")[row % column.at("values").size()]));
      }
      read.add(column.at("name"), type, values);
    }
    return read;
  }();
  return rows;
}

Predicate parsed(std::string_view filter) { return Predicate::parse(filter, vector_rows().schema); }
Positions matches(std::string_view filter) { return vector_rows().matching(parsed(filter)); }
ColumnId id_of(std::string_view name) { return vector_rows().schema.column(name).id; }

std::string refusal(std::string_view filter) {
  try {
    parsed(filter);
  } catch (const Error& error) {
    return error.code() == Code::invalid ? error.what() : "another code";
  }
  return "accepted";
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

Key key_on(std::string_view name) {
  return {id_of(name), {hash_encoding(vector_rows().schema.column(name).type), 4096}};
}

bool prunes_to(std::string_view filter, std::string_view name, const std::vector<Value>& values) {
  const Key key = key_on(name);
  std::vector<Bucket> expected(values.size());
  std::ranges::transform(values, expected.begin(),
                         [&](const Value& value) { return bucket_of(key.sharding, value); });
  std::ranges::sort(expected);
  return parsed(filter).buckets(key) == expected;
}

bool may_match(std::string_view filter, const ColumnStats& stats) {
  return parsed(filter).may_match({&stats, 1}, 10);
}

}  // namespace

TEST_CASE("answers agree with DuckDB's") {
  const auto filters = read_vectors("filters.json").at("filters");
  REQUIRE(filters.size() > 100);
  for (const auto& entry : filters) {
    const auto expected = entry[0].get<std::string>();
    const auto filter = entry[1].get<std::string>();
    INFO(filter);
    std::string found(expected.size(), '.');
    for (const std::uint32_t row : matches(filter)) found.at(row) = 'x';
    CHECK(found == expected);
  }
}

TEST_CASE("where DuckDB would round, overflow or read otherwise, the answer is exact") {
  CHECK(matches("l = 9007199254740993e0") == matches("l = 9007199254740993"));
  CHECK(matches("w < 1e38") == matches("w IS NOT NULL"));
  CHECK(matches("w > m") ==
        matches("m IS NOT NULL AND (w > 1 OR w = 1 AND m < 1 OR w = 0 AND m < 0)"));
  CHECK(matches("x = X'fF'") == Positions{3, 9, 15, 21, 27});
  CHECK(matches("s = x'c3a9'") == Positions{6, 20});
  CHECK(matches("z = TIMESTAMP '2010-12-01 10:26:00+02'") == matches("z = '2010-12-01 08:26'"));
}

TEST_CASE("constants are folded, and only the deciding columns are asked for") {
  for (const char* filter : {"", " \n", "TRUE", "1 = 1 OR b", "i IS NULL OR i < 1e30"}) {
    CHECK(parsed(filter).is_always_true());
    CHECK(matches(filter).size() == 28);
  }
  CHECK(!parsed("i = 1.5").is_always_true());
  CHECK(parsed("i = 1.5 AND s = 'a'").columns().empty());
  CHECK(!parsed("i = NULL").may_match({}, 10));
  CHECK(parsed("s = 'a' OR i = l OR i = 1").columns() ==
        std::vector{id_of("i"), id_of("l"), id_of("s")});
}

TEST_CASE("a batch with other columns is refused") {
  const auto& rows = vector_rows();
  const auto all = arrow::RecordBatch::Make(to_arrow(rows.schema), 28, rows.arrays);
  CHECK_THROWS_AS(parsed("b").matching_rows(*all), Error);
  CHECK_THROWS_AS(parsed("l = 1").matching_rows(*unwrap(all->SelectColumns({1}))), Error);
}

TEST_CASE("a mistake is named with its place and remedy") {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"größe = 1 AND nope = 2", "at character 15 of the filter, near 'nope = 2': there is no col"},
      {"s = \"France\"", "text goes in 'single quotes'"},
      {"s = 'it's'", "never closed"},
      {"i =", "at the end of the filter: expected a column or a value"},
      {"(i = 1", "closing parenthesis"},
      {"i = 1)", "expected AND, OR or the end"},
      {"()", "expected a column or a value"},
      {"i = 1; drop table t", "has no meaning here"},
      {"i = 1 -- why", "expected AND, OR or the end"},
      {"i + 1 = 2", "use hh sql"},
      {"lower(s) = 'a'", "no functions"},
      {"i", "expected a comparison"},
      {"i NOT = 1", "after NOT"},
      {"i IS 1", "after IS"},
      {"i IS TRUE", "need a bool"},
      {"i IN ()", "expected a column or a value"},
      {"1 IN (i)", "a column before IN"},
      {"i BETWEEN 1 OR 2", "between the two bounds"},
      {"s = 85123A", "text goes in 'single quotes'"},
      {"s = 85123", "column 's' is string and cannot be compared with 85123; write text"},
      {"i = 'one'", "write a number"},
      {"i = '1.4'", "drop the quotes"},
      {"i = TRUE", "write a number"},
      {"d = '1x'", "'NaN'"},
      {"d = ''", "'NaN'"},
      {"b = 'maybe'", "TRUE or FALSE"},
      {"date = '2010-02-30'", "a real date"},
      {"date = 2010-12-01", "a real date in quotes"},
      {"date = '2010-12-01 08:26'", "TIMESTAMP"},
      {"t = '2010-12-01 08:26:00+02'", "time zone"},
      {"x = X'abc'", "pairs of hexadecimal digits"},
      {"x = 'a\\b'", "backslash"},
      {"s = i", "cast"},
      {"i LIKE '1%'", "LIKE needs a string"},
      {"s LIKE s", "a pattern"},
      {"s LIKE 'a!' ESCAPE '!'", "ends with its ESCAPE"},
      {"s LIKE 'a' ESCAPE 'ab'", "one character"},
      {"s = '\xff'", "not valid UTF-8"},
      {"s LIKE '" + repeated("_", 4097) + "'", "at most 4,096 bytes"},
      {repeated("(", 100'000), "at most 200 deep"},
      {repeated("NOT (", 201) + "i = 1" + repeated(")", 201), "at most 200 deep"},
      {repeated("b OR ", 210'000) + "b", "the limit is 1,048,576"}};
  for (const auto& [filter, message] : mistakes) {
    const std::string said = refusal(filter);
    INFO(filter.substr(0, 50), " -> ", said);
    CHECK(said.find(message) != std::string::npos);
  }
}

TEST_CASE("long and deep filters within the limits work") {
  std::string list = "17850";
  std::string chain = "s = 'é'";
  for (int i = 0; i < 30'000; ++i) {
    list += fmt::format(",{}", 20'000 + 3 * i);
    chain += fmt::format(" OR s = 'k{}'", i);
  }
  CHECK(matches("l IN (" + list + ")") == Positions{8, 19});
  CHECK(matches("l NOT IN (" + list + ")") == matches("l <> 17850"));
  CHECK(matches(chain) == Positions{6, 20});
  CHECK(matches(repeated("NOT ", 100'001) + "b") == matches("NOT b"));
  CHECK(matches(repeated("(i = 1 OR (b AND ", 100) + "l = 2" + repeated("))", 100)) ==
        matches("i = 1 OR b AND l = 2"));
}

TEST_CASE("LIKE ends on patterns that defeat backtracking") {
  TestRows rows;
  rows.add("s", {Kind::string}, {repeated("a", 5000), repeated("a", 5000) + "b"});
  const auto filter = "s LIKE '" + repeated("%a_", 500) + "%b%'";
  CHECK(rows.matching(Predicate::parse(filter, rows.schema)) == Positions{1});
}

TEST_CASE("buckets are pruned to those of the values that can match") {
  using I = std::int64_t;
  CHECK(prunes_to("d = 17850", "d", {17850.0}));
  CHECK(prunes_to("d = -0.0 OR d > 'Infinity'", "d", {0.0, std::nan("")}));
  CHECK(prunes_to("f = 0.1", "f", {double{0.1F}}));
  CHECK(prunes_to("m = 14.2", "m", {Int128{1420}}));
  CHECK(prunes_to("date = '2017-11-16'", "date", {I{17486}}));
  CHECK(prunes_to("i IN (1, 2.5, NULL, 7) OR i IS NULL", "i", {I{1}, I{7}, {}}));
  CHECK(prunes_to("NOT (i <> 1 OR s = 'a')", "i", {I{1}}));
  CHECK(prunes_to("i = 1 AND b OR i = 2 AND NOT b", "i", {I{1}, I{2}}));
  CHECK(prunes_to("i BETWEEN 1 AND 3", "i", {I{1}, I{2}, I{3}}));
  CHECK(prunes_to("i = 1 AND i = 2", "i", {}));
  CHECK(prunes_to("s LIKE 'abc' OR s = ''", "s", {"abc", ""}));
  for (const char* filter : {"", "i <> 1", "i = 1 OR l = 1", "i = l", "i IS NOT NULL"}) {
    CHECK(!parsed(filter).buckets(key_on("i")));
  }
}

TEST_CASE("statistics prune only by what they state") {
  CHECK(!may_match("d > 2", {id_of("d"), 0, 0, 1.0, 2.0}));
  CHECK(may_match("d > 2", {id_of("d"), 0, 1, 1.0, 2.0}));
  CHECK(may_match("d > 2", {id_of("d"), 0, unknown_count, 1.0, 2.0}));
  CHECK(!may_match("d < 2", {id_of("d"), 4, 6, {}, {}}));
  CHECK(may_match("d < 2", {id_of("d"), unknown_count, unknown_count, {}, {}}));
  CHECK(may_match("d = 0", {id_of("d"), 0, 0, -1.0, -0.0}));
  CHECK(!may_match("i IS NULL", {id_of("i"), 0, 0, {}, {}}));
  CHECK(may_match("i IS NULL", {id_of("i"), unknown_count, 0, {}, {}}));
  CHECK(!may_match("i IS NOT NULL OR i = l", {id_of("i"), 10, 0, {}, {}}));
  CHECK(may_match("l = 1", {id_of("i"), 10, 0, {}, {}}));
  CHECK(!may_match("s LIKE 'b%c'", {id_of("s"), 0, 0, "c", "é"}));
  CHECK(!may_match("s NOT LIKE 'b%'", {id_of("s"), 0, 0, "b", "bz"}));
  CHECK(may_match("s = '河'", {id_of("s"), 0, 0, "c", {}}));
}

}  // namespace hh
