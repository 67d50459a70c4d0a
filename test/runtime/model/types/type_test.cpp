#include <arrow/type.h>
#include <doctest/doctest.h>

#include "runtime/model/table/codec.hpp"
#include "runtime/model/types/arrow_bridge.hpp"
#include "test/support/arrow_types.hpp"

namespace hh {
namespace {

template <class Action>
doctest::String refusal_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

std::string wrapped(std::string_view opening, int times) {
  std::string name;
  for (int i = 0; i < times; ++i) name += opening;
  return name + "time" + std::string(times, '>');
}

std::string wide_struct(std::size_t fields) {
  std::string name = "struct<f:bool";
  for (std::size_t i = 1; i < fields; ++i) name += fmt::format(",f{}:bool", i);
  return name + ">";
}

TEST_CASE("a type survives its name, its message and its Arrow form") {
  for (const std::string& name : std::vector<std::string>{
           "time", "decimal(9,2)", "list<timestamptz>", "map<list<date>,map<string,binary>>",
           R"(struct<A_1:int64,"odd, <name>":string,"1":bool,"é""":struct<list:float32>>)",
           wrapped("list<", 100), wrapped("struct<a:", 100), wrapped("map<int32,", 50),
           wide_struct(max_leaves)}) {
    const Type type = parse_type(name);
    CHECK(type_name(type) == name);
    CHECK(type_of(*to_arrow(type)) == type);
    const auto message = Message<schema::Type>::build([&](auto out) { encode(type, out); });
    CHECK(decode(message.get()) == type);
  }
  CHECK(type_name(parse_type(R"( STRUCT < "Ab" : Map<String , DECIMAL( 5, 1 )> > )")) ==
        "struct<Ab:map<string,decimal(5,1)>>");
  CHECK(parse_type("struct<a:int64>") != parse_type("struct<A:int64>"));
  CHECK(parse_type("list<int32>") != parse_type("list<int64>"));
}

TEST_CASE("a bad type is refused with its cause") {
  for (const auto& entry : std::vector<std::pair<std::string, const char*>>{
           {"list", "needs '<' at its end"},
           {"list<int>", "unknown type"},
           {"list<int64>>", "needs its end"},
           {"map<string>", "needs ','"},
           {"struct<>", "at least one field"},
           {"struct<a:date,>", "a field's name"},
           {"struct<a:date,A:date>", "two fields"},
           {R"(struct<"":date>)", "cannot name"},
           {R"(struct<"a:date>)", "closing quote"},
           {wrapped("list<", 101), "limit of 100"},
           {wrapped("map<int32,", 51), "limit of 100"},
           {wrapped("list<", 1000000), "limit of 100"},
           {wide_struct(max_leaves + 1), "limit is 4,096"}}) {
    CHECK(refusal_of([&] { parse_type(entry.first); }) == doctest::Contains(entry.second));
  }
}

TEST_CASE("a table's leaves are limited, and its keys are flat") {
  Layout layout{.schema = {{{ColumnId{1}, "wide", parse_type(wide_struct(max_leaves))}}},
                .last_column_id = ColumnId{2}};
  layout.validate();
  layout.keys.push_back({ColumnId{1}, ShardingTable({Kind::int64}, 4)});
  CHECK(refusal_of([&] { layout.validate(); }) == doctest::Contains("'wide' cannot be a key"));
  layout.schema.columns.push_back({ColumnId{2}, "more", {Kind::time}});
  CHECK(refusal_of([&] { layout.validate(); }) == doctest::Contains("at most 4,096"));
}

}  // namespace
}  // namespace hh
