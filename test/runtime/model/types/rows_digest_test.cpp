#include "runtime/model/types/rows_digest.hpp"

#include <arrow/array/array_base.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <doctest/doctest.h>

#include <set>

namespace hh {
namespace {

using TypesAndValues = std::vector<std::pair<std::string, std::string>>;  // The values are JSON.

RowsDigest digest_of(const TypesAndValues& columns, std::int64_t first_row = 0) {
  Schema schema;
  arrow::ArrayVector arrays;
  for (const auto& [name, values] : columns) {
    const Type type = parse_type(name);
    schema.columns.push_back({static_cast<ColumnId>(arrays.size() + 1), "c", type});
    arrays.push_back(unwrap(arrow::json::ArrayFromJSONString(to_arrow(type), values)));
  }
  const auto rows = arrow::RecordBatch::Make(to_arrow(schema), arrays[0]->length(), arrays);
  return RowsDigest::of(*rows->Slice(first_row), schema);
}

std::string text_for(const TypesAndValues& columns) { return digest_of(columns).text(); }

}  // namespace

TEST_CASE("a digest ignores the rows' order and batches, and tells every value from another") {
  const std::vector<std::array<std::string, 3>> samples{
      {"bool", "true", "false"},
      {"int32", "0", "-1"},
      {"int64", "0", "4294967296"},
      {"float64", "0.0", "-0.0"},
      {"float32", "NaN", "Inf"},
      {"decimal(30,2)", R"("1.00")", R"("0.01")"},
      {"date", "1", "2"},
      {"timestamptz", "1", "2"},
      {"string", R"("")", R"("a")"},
      {"list<int64>", "[]", "[null]"},
      {"list<int64>", "[1, 2]", "[2, 1]"},
      {"list<list<int64>>", "[[1], [2]]", "[[1, 2], []]"},
      {"struct<a:int64,b:int64>", "[1, null]", "[null, 1]"},
      {"struct<a:int64>", "[null]", "[0]"},
      {"map<string,int64>", R"([["k", 1]])", R"([["k", 2]])"}};
  for (const auto& sample : samples) {
    const auto of = [&](const char* pattern, std::int64_t first_row = 0) {
      return digest_of({{sample[0], fmt::format(fmt::runtime(pattern), sample[1], sample[2])}},
                       first_row);
    };
    CAPTURE(sample[0]);
    RowsDigest in_pieces = of("[{1}]");
    in_pieces.add(of("[{1}, null, {0}]", 1));
    CHECK(in_pieces.text() == of("[{0}, {1}, null]").text());
    CHECK(std::set{of("[{0}]").sum, of("[{1}]").sum, of("[null]").sum, of("[{0}, {0}]").sum,
                   of("[{0}, {0}, {0}]").sum}
              .size() == 5);
  }
}

TEST_CASE("values that swap rows or columns change a digest") {
  const std::string rows = text_for({{"int64", "[1, 2]"}, {"int64", "[3, 4]"}});
  CHECK(rows != text_for({{"int64", "[1, 2]"}, {"int64", "[4, 3]"}}));
  CHECK(rows != text_for({{"int64", "[3, 4]"}, {"int64", "[1, 2]"}}));
}

TEST_CASE("a digest outlasts a wider type and a new column") {
  CHECK(text_for({{"int32", "[-1]"}, {"float32", "[0.5]"}}) ==
        text_for({{"int64", "[-1]"}, {"float64", "[0.5]"}, {"string", "[null]"}}));
}

TEST_CASE("stored digests stay valid") {
  CHECK(text_for({{"int64", "[1, null]"},
                  {"string", R"(["a", "b"])"},
                  {"list<struct<x:float64>>", "[[[1.5]], []]"}}) == "2-bdb09df141c595cd");
}

}  // namespace hh
