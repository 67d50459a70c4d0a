#include "runtime/model/ring/layout_choice.hpp"

#include <arrow/record_batch.h>
#include <doctest/doctest.h>

#include <functional>

#include "runtime/model/ring/placement.hpp"
#include "test/runtime/model/ring/test_rings.hpp"
#include "test/runtime/model/table/value_arrays.hpp"
#include "test/support/buckets.hpp"

namespace hh {
namespace {

using doctest::Contains;
using Counts = std::vector<std::uint32_t>;
const Type int64{Kind::int64};

Schema test_schema() {
  return {{{ColumnId{1}, "a", int64},
           {ColumnId{2}, "b", {Kind::int32}},
           {ColumnId{7}, "c", {Kind::string}},
           {ColumnId{4}, "d", {Kind::date}},
           {ColumnId{5}, "Real", {Kind::float64}}}};
}

LayoutChoice choose(const LayoutRequest& request, std::size_t nodes = 4) {
  return choose_layout(test_schema(), request, even_ring(nodes), nullptr);
}

Counts buckets_for(const LayoutRequest& request, std::size_t nodes) {
  Counts counts;
  for (const Key& key : choose(request, nodes).layout.keys)
    counts.push_back(key.sharding.buckets());
  return counts;
}

// A table whose one column is its key.
struct Sampled {
  Sampled(std::int64_t rows, const std::function<Value(std::int64_t)>& value_at) {
    for (std::int64_t row = 0; row < rows; ++row) values.push_back(value_at(row));
  }

  LayoutChoice choose(ShardingMethod method, std::uint32_t buckets = 8) const {
    const Schema schema{{{ColumnId{1}, "k", int64}}};
    const auto batch =
        arrow::RecordBatch::Make(to_arrow(schema), std::ssize(values), {array_of(int64, values)});
    return choose_layout(schema, {{"k"}, {buckets}, {}, method}, even_ring(4), batch);
  }

  double fullest_bucket(const LayoutChoice& choice) const {
    std::map<Bucket, double> rows;
    double most = 0;
    for (const Value& value : values) {
      most = std::max(most, ++rows[bucket_of(choice.layout.keys[0].sharding, value)]);
    }
    return most / static_cast<double>(values.size());
  }

  std::vector<Value> values;
};

bool says(const std::string& note, std::string_view words) {
  return note.find(words) != std::string::npos;
}

}  // namespace

TEST_CASE("default buckets and replicas") {
  CHECK(buckets_for({{"a"}}, 4) == Counts{8});
  CHECK(buckets_for({{"a"}}, 5) == Counts{16});
  CHECK(buckets_for({{"a"}}, 129) == Counts{512});
  CHECK(buckets_for({{"a", "b"}}, 8) == Counts{16, 16});
  CHECK(buckets_for({{"a", "b"}}, 9) == Counts{32, 32});
  CHECK(buckets_for({{"a", "b", "c"}}, 4) == Counts{8, 8, 8});
  CHECK(buckets_for({{"a", "b", "c"}}, 17) == Counts{64, 64, 64});
  CHECK(buckets_for({{"a", "b", "c", "d"}}, 64) == Counts{128, 128, 128, 128});
  CHECK(buckets_for({{"a", "b"}, {32}}, 4) == Counts{32, 32});
  CHECK(buckets_for({{"a", "b"}, {32, 4}}, 4) == Counts{32, 4});
  CHECK(choose({}).layout.replicas == 2);
  CHECK(choose({{"a", "b", "c"}}).layout.replicas == 3);
  CHECK(choose({{"a"}, {}, 1}, 1).layout.replicas == 1);
  CHECK(choose({}).layout.last_column_id == ColumnId{7});
}

TEST_CASE("--shard-like takes the other table's buckets and pins") {
  const ShardingTable like(int64, 64, {{77, Bucket{3}}});
  const Layout layout = choose({.shard_by = {"a", "b"}, .shard_like = {{"B", like}}}).layout;
  CHECK(layout.keys[1].sharding == like);
  CHECK(layout.keys[0].sharding.buckets() == 8);
}

TEST_CASE("impossible requests are refused with a remedy") {
  const ShardingTable like(int64, 16);
  CHECK_THROWS_WITH(choose({{"a"}, {}, 5}), Contains("add nodes, or pass --replicas 4"));
  CHECK_THROWS_WITH(choose({{"a"}}, 1), Contains("--replicas 1"));
  CHECK_THROWS_WITH(choose({{"a", "b", "c"}}, 2), Contains("fewer keys"));
  CHECK_THROWS_WITH(choose({{"a", "b"}, {}, 1}), Contains("at least 2"));
  CHECK_THROWS_WITH(choose({{}, {}, 0}), Contains("at least 1"));
  CHECK_THROWS_WITH(choose({{"nope"}}), Contains("the columns are 'a', 'b'"));
  CHECK_THROWS_WITH(choose({{"a", "A"}}), Contains("twice"));
  CHECK_THROWS_WITH(choose({{"a", "b", "c", "d", "real"}}), Contains("at most 4"));
  CHECK_THROWS_WITH(choose({{}, {8}}), Contains("add --shard-by"));
  CHECK_THROWS_WITH(choose({.sharding = ShardingMethod::frequency}), Contains("add --shard-by"));
  CHECK_THROWS_WITH(choose({{"a"}, {6}}), Contains("powers of two"));
  CHECK_THROWS_WITH(choose({{"a"}, {4, 4}}), Contains("one for each"));
  CHECK_THROWS_WITH(choose({{"a", "b"}, {8192}}), Contains("from 1 to 4096"));
  CHECK_THROWS_WITH(choose({{"real"}, {}, {}, {}, {{"real", like}}}),
                    Contains("--types Real=int64"));
  CHECK_THROWS_WITH(choose({{"a"}, {8}, {}, {}, {{"a", like}}}), Contains("leave --buckets out"));
  CHECK_THROWS_WITH(choose({{"a"}, {}, {}, {}, {{"b", like}}}), Contains("add it to --shard-by"));
}

TEST_CASE("an append may repeat the layout or say nothing, but not change it") {
  const ShardingTable like(int64, 8, {{77, Bucket{3}}});
  const LayoutRequest first{{"a", "b"}, {8}, 3, ShardingMethod::hash, {{"b", like}}};
  const Layout layout = choose(first).layout;
  CHECK_NOTHROW(check_same_layout(layout, first));
  CHECK_NOTHROW(check_same_layout(layout, {}));
  CHECK_NOTHROW(check_same_layout(layout, {{"A", "B"}}));
  CHECK_THROWS_WITH(check_same_layout(layout, {{"b", "a"}}), Contains("sharded by 'a', 'b'"));
  CHECK_THROWS_WITH(check_same_layout(layout, {{}, {8, 4}}), Contains("8 buckets of 'b'"));
  CHECK_THROWS_WITH(check_same_layout(layout, {{}, {}, 2}), Contains("--replicas 3"));
  CHECK_THROWS_WITH(check_same_layout(layout, {.sharding = ShardingMethod::hash}),
                    Contains("pins"));
  CHECK_THROWS_WITH(check_same_layout(layout, {.shard_like = {{"a", like}}}),
                    Contains("another sharding table"));
  CHECK_THROWS_WITH(check_same_layout(choose({}).layout, {{"a"}}), Contains("has no keys"));
}

TEST_CASE("a float key and too few buckets draw warnings") {
  CHECK(choose({{"a", "c"}}).notes ==
        std::vector<std::string>{"sharded by 'a' (8 buckets), 'c' (8 buckets); 2 replicas"});
  CHECK(says(choose({{"real"}}).notes.at(1), "--types Real=int64"));
  CHECK(says(choose({{"a"}, {2}}).notes.at(1), "--buckets 8"));
  CHECK(choose({{"a", "b", "c"}}, 17).notes.size() == 1);
  const Layout layout = choose({{"a"}}).layout;
  CHECK(!reshard_advice(layout, even_ring(8)));
  CHECK(says(reshard_advice(layout, even_ring(9)).value_or(""), "--buckets 32"));
}

TEST_CASE("even or tiny inputs get one line, and even ones no pins") {
  const Sampled even(5000, [](std::int64_t row) { return row; });
  CHECK(even.choose(ShardingMethod::hash).notes.size() == 1);
  CHECK(even.choose(ShardingMethod::hash, 4096).notes.size() == 1);
  CHECK(even.choose(ShardingMethod::frequency).layout.keys[0].sharding.pins().empty());
  for (const std::int64_t rows : {0, 50}) {
    const Sampled tiny(rows, [](std::int64_t) { return std::int64_t{1}; });
    CHECK(tiny.choose(ShardingMethod::frequency).notes.size() == 1);
  }
}

TEST_CASE("pins even out the buckets around NULL and the hashed rest") {
  const Sampled mixed(10'000, [](std::int64_t row) -> Value {
    if (row < 1200) return {};
    return row < 7000 ? row % 29 : row;
  });
  const LayoutChoice hashed = mixed.choose(ShardingMethod::hash);
  REQUIRE(mixed.fullest_bucket(hashed) > 0.19);
  CHECK(says(hashed.notes.at(1), "--sharding frequency would bring it to 16%"));
  const LayoutChoice pinned = mixed.choose(ShardingMethod::frequency);
  CHECK(mixed.fullest_bucket(pinned) < 0.165);  // NULL, and an eighth of the rest.
  CHECK(pinned.notes.size() == 1);
}

TEST_CASE("one dominant value is named, with the node that it fills") {
  const Sampled lopsided(2000, [](std::int64_t row) { return row < 1880 ? 44 : row; });
  const LayoutChoice choice = lopsided.choose(ShardingMethod::hash);
  CHECK(says(choice.notes.at(1), "'44' alone has 94%; pins would help little"));
  const Ring ring = even_ring(4);
  const Cell cell{bucket_of(choice.layout.keys[0].sharding, std::int64_t{44})};
  CHECK(std::ranges::any_of(wanted_nodes(ring, choice.layout, {.box = {cell}}), [&](NodeId node) {
    return says(choice.notes[0],
                "fullest node, " + ring.member(node).name + ", should get about 4");
  }));
}

TEST_CASE("pins are bounded") {
  const Sampled many(40'000, [](std::int64_t row) { return row % 4000; });
  const auto pins = many.choose(ShardingMethod::frequency, 512).layout.keys[0].sharding.pins();
  CHECK(pins.size() > max_pins / 2);
  CHECK(pins.size() <= max_pins);
}

}  // namespace hh
