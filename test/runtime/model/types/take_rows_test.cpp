#include "runtime/model/types/take_rows.hpp"

#include <arrow/array/array_base.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <doctest/doctest.h>

namespace hh {

TEST_CASE("rows of any type are taken from slices of batches, with their NULLs") {
  const std::string long_text = '"' + std::string(200, 'x') + '"';
  const std::vector<std::array<std::string, 3>> samples{
      {"bool", "true", "false"},          {"date", "1", "2"},
      {"float64", "0.5", "-0.0"},         {"decimal(30,2)", R"("1.00")", R"("-0.01")"},
      {"string", R"("")", R"("é")"},      {"binary", long_text, R"("a")"},
      {"list<int64>", "[]", "[1, null]"}, {"struct<a:string>", R"(["a"])", "[null]"}};
  for (const auto& sample : samples) {
    CAPTURE(sample[0]);
    const auto schema = to_arrow(Schema{{{ColumnId{1}, "c", parse_type(sample[0])}}});
    const auto rows_of = [&](const char* pattern) {
      const auto values = unwrap(arrow::json::ArrayFromJSONString(
          schema->field(0)->type(), fmt::format(fmt::runtime(pattern), sample[1], sample[2])));
      return arrow::RecordBatch::Make(schema, values->length(), {values});
    };
    NumberedRows rows(
        {rows_of("[{1}, {0}, null]")->Slice(1), rows_of("[]"), rows_of("[{1}, {0}]")});
    const auto gives = [&](const std::vector<std::uint32_t>& numbers, const char* expected) {
      const Batch taken = rows.take(numbers);
      return taken->ValidateFull().ok() && taken->Equals(*rows_of(expected));
    };
    CHECK(gives({2, 1, 0, 0, 3}, "[{1}, null, {0}, {0}, {0}]"));
    CHECK(gives({2}, "[{1}]"));
    CHECK(gives({}, "[]"));
  }
}

}  // namespace hh
