#include "runtime/engine/coordinator/alteration.hpp"

#include <doctest/doctest.h>

#include <random>

namespace hh {
namespace {

using ColumnOp = ColumnChange::Op;

Layout with_column(const std::string& type) {
  Layout layout;
  layout.add_column("a", parse_type(type));
  return layout;
}

std::optional<Layout> altered_if_allowed(const Layout& layout, const ColumnChange& change) {
  try {
    return altered(layout, {change});
  } catch (const Error& error) {
    CHECK(error.code() == Code::invalid);
    return std::nullopt;
  }
}

ColumnChange widening_to(const std::string& type) {
  return {ColumnOp::widen, "a", "", parse_type(type)};
}

}  // namespace

TEST_CASE("a column widens only to a type that keeps its values") {
  const std::map<std::string, std::set<std::string>> wider{
      {"bool", {}},
      {"int32",
       {"int64", "float64", "decimal(10,0)", "decimal(18,0)", "decimal(19,0)", "decimal(12,2)",
        "decimal(21,2)"}},
      {"int64", {"float64", "decimal(19,0)", "decimal(21,2)"}},
      {"float32", {"float64"}},
      {"float64", {}},
      {"decimal(9,0)", {"decimal(10,0)", "decimal(18,0)", "decimal(19,0)"}},
      {"decimal(10,0)", {"decimal(18,0)", "decimal(19,0)"}},
      {"decimal(18,0)", {"decimal(19,0)"}},
      {"decimal(19,0)", {}},
      {"decimal(11,2)", {"decimal(12,2)", "decimal(21,2)"}},
      {"decimal(12,2)", {"decimal(21,2)"}},
      {"decimal(21,2)", {}},
      {"date", {}},
      {"time", {}},
      {"timestamp", {}},
      {"timestamptz", {}},
      {"string", {}},
      {"binary", {}},
      {"struct<x:int32>", {"struct<x:int32,y:date>"}},
      {"struct<x:int64>", {}},
      {"struct<z:int32>", {}},
      {"struct<x:int32,y:date>", {}},
      {"struct<y:date,x:int32>", {}},
      {"list<struct<x:int32>>", {"list<struct<x:int32,y:date>>"}},
      {"list<struct<x:int32,y:date>>", {}},
      {"map<string,struct<x:int32>>", {"map<string,struct<x:int32,y:date>>"}},
      {"map<string,struct<x:int32,y:date>>", {}}};
  for (const auto& from : wider) {
    for (const auto& to : wider) {
      INFO(from.first, " to ", to.first);
      const auto after = altered_if_allowed(with_column(from.first), widening_to(to.first));
      CHECK(after.has_value() == (from == to || from.second.contains(to.first)));
      if (after) CHECK(*after == with_column(to.first));
    }
  }
}

TEST_CASE("a key stays, and its rows stay in their buckets") {
  Layout layout = with_column("int32");
  layout.add_column("b", {Kind::string});
  layout.keys.push_back({ColumnId{1}, ShardingTable(hash_encoding({Kind::int32}), 4)});
  CHECK(altered(layout, {widening_to("int64")}).keys == layout.keys);
  CHECK(altered(layout, {{ColumnOp::rename, "a", "c"}}).keys == layout.keys);
  CHECK_THROWS_WITH(altered(layout, {widening_to("float64")}), doctest::Contains("other buckets"));
  CHECK_THROWS_WITH(altered(layout, {{ColumnOp::drop, "a"}}), doctest::Contains("is a key"));
}

TEST_CASE("a column keeps its id through random changes, and no id is used twice") {
  std::mt19937_64 random(1);
  const auto any_name = [&] { return std::string(1, "abcdABCD"[random() % 8]); };
  const auto letter = [](const std::string& name) { return std::tolower(name[0]); };
  Layout layout = with_column("int64");
  std::map<int, int> ids{{'a', 1}};
  int last_id = 1;
  for (int step = 0; step < 1000; ++step) {
    const ColumnChange change{static_cast<ColumnOp>(random() % 3), any_name(), any_name()};
    const int name = letter(change.column);
    const int new_name = letter(change.new_name);
    bool allowed = ids.contains(name) != (change.op == ColumnOp::add);
    if (change.op == ColumnOp::drop) allowed &= ids.size() > 1;
    if (change.op == ColumnOp::rename) allowed &= name == new_name || !ids.contains(new_name);
    const auto after = altered_if_allowed(layout, change);
    REQUIRE(after.has_value() == allowed);
    if (!allowed) continue;

    const int id = change.op == ColumnOp::add ? ++last_id : ids.extract(name).mapped();
    if (change.op != ColumnOp::drop) ids[change.op == ColumnOp::add ? name : new_name] = id;
    layout = *after;
    std::map<int, int> found;
    for (const Column& column : layout.schema.columns) found[letter(column.name)] = raw(column.id);
    REQUIRE(found == ids);
  }
}

TEST_CASE("int64 becomes float64 only if the statistics show that nothing is rounded") {
  const auto layout = std::make_shared<Layout>(with_column("int64"));
  const auto check_with = [&](std::uint64_t nulls, const Value& lower, const Value& upper) {
    const ColumnStats stats{ColumnId{1}, nulls, 0, lower, upper};
    const Part empty{.rows = 2, .stats = PartStats(std::vector{ColumnStats{ColumnId{1}, 2}})};
    const Part part{.rows = 2, .stats = PartStats(std::vector{stats})};
    check_values_fit({{}, layout, {}, {&empty, &part}}, with_column("float64").schema);
  };
  constexpr std::int64_t limit = std::int64_t{1} << 53;
  CHECK_NOTHROW(check_with(0, -limit, limit));
  CHECK_THROWS_WITH(check_with(0, -limit - 1, limit), doctest::Contains("would round"));
  CHECK_THROWS_WITH(check_with(0, -limit, limit + 1), doctest::Contains("would round"));
  CHECK_THROWS_WITH(check_with(1, {}, {}), doctest::Contains("would round"));
}

TEST_CASE("the order of a table follows its columns") {
  Layout layout = with_column("int64");
  layout.add_column("b", {Kind::string});
  const TableSettings sorted =
      altered({}, {.sort_by = std::vector<std::string>{"B", "a"}}, layout.schema);
  CHECK(sorted.sort_by == std::vector{ColumnId{2}, ColumnId{1}});
  const Layout again = altered(layout, {{ColumnOp::drop, "b"}, {ColumnOp::add, "b"}});
  CHECK(altered(sorted, {}, again.schema).sort_by == std::vector{ColumnId{1}});
  CHECK_THROWS_WITH(sort_order(layout.schema, {"a", "A"}), doctest::Contains("twice"));
  CHECK_THROWS_WITH(sort_order(with_column("list<date>").schema, {"a"}),
                    doctest::Contains("no order"));
}

}  // namespace hh
