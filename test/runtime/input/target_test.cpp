// What an existing table changes about reading an input, for rows that no sample sees.
#include <doctest/doctest.h>

#include "test/runtime/input/loading.hpp"

namespace hh::testing {
namespace {

Loaded load_into(const Target& target, std::string_view content) {
  const TempFolder folder;
  return load_all(*Input::open({folder.write("in.csv", content)}, {}, target));
}

TEST_CASE("an overwrite with other columns gives up a type for one late value") {
  const Target target{.table = schema_of({{"p", "string"}, {"v", "int32"}, {"w", "int32"}}),
                      .overwrite = true};
  CHECK(load_into(target, hiding("q,v,w\n", ",1,2\n", ",2.5,2\n")).columns ==
        "q:string v:float64 w:int32");
}

TEST_CASE("an overwrite goes by the columns of all its files") {
  const TempFolder folder;
  folder.write("a.csv", "b\n1\n");
  folder.write("b.csv", "b,a\n2,3\n");
  const Target target{.table = schema_of({{"a", "string"}, {"b", "int32"}}), .overwrite = true};
  CHECK(load_all(*Input::open({folder.path()}, {}, target)).columns == "a:string b:int32");
  folder.write("c.csv", "c,b\n4,5\n");
  CHECK(load_all(*Input::open({folder.path()}, {}, target)).columns == "b:int32 a:string c:int64");
}

TEST_CASE("one late date overrules the order that the table remembers") {
  const Target target{.table = schema_of({{"p", "string"}, {"v", "date"}}),
                      .notation = {.month_first = true}};
  const auto last_row = [&](std::string_view odd_row) {
    return load_into(target, hiding("p,v\n", ",01/02/2024\n", odd_row)).last_row();
  };
  CHECK_HAS(last_row(",03/02/2024\n"), "2024-01-02");
  CHECK_HAS(last_row(",31/01/2024\n"), "2024-02-01");
}

TEST_CASE("a column that a file lacks does not hide a value past its last") {
  Schema table = schema_of({{"p", "string"}, {"v", "int64"}, {"late", "int64"}});
  table.columns.back().added_later = true;
  CHECK_HAS(refusal(hiding("p,v,\n", ",1,\n", ",1,2\n"), {}, table), "too many fields");
}

}  // namespace
}  // namespace hh::testing
