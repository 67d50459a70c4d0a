#include <arrow/array/array_base.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/json/from_string.h>
#include <arrow/table.h>
#include <doctest/doctest.h>
#include <parquet/arrow/reader.h>

#include <nlohmann/json.hpp>

#include "apps/hh/flag_values.hpp"
#include "apps/hh/output/console.hpp"
#include "apps/hh/output/row_writer.hpp"
#include "runtime/model/types/arrow_bridge.hpp"

namespace hh::cli {
namespace {

using MakeWriter = decltype(&csv_writer);

Batch column_of(const std::shared_ptr<arrow::DataType>& type, const std::string& values) {
  const auto array = unwrap(arrow::json::ArrayFromJSONString(type, values));
  return arrow::RecordBatch::Make(arrow::schema({arrow::field("v", type)}), array->length(),
                                  {array});
}

std::string written(MakeWriter make, const Batch& batch, bool finish = true,
                    bool terminal = false) {
  std::string text;
  {
    const auto writer =
        make(batch->schema(), {[&](std::string_view piece) { text += piece; }, terminal});
    writer->write(*batch->Slice(0, 1));
    writer->write(*batch->Slice(1));
    if (finish) writer->finish();
  }
  return text;
}

// The CSV rows, with spaces for line ends.
std::string texts(const std::shared_ptr<arrow::DataType>& type, const std::string& values) {
  auto text = written(csv_writer, column_of(type, values));
  std::ranges::replace(text, '\n', ' ');
  return text.substr(2, text.size() - 3);
}

TEST_CASE("numbers are exact and keep their type") {
  CHECK(texts(arrow::boolean(), "[true, false, null, true]") == "true false  true");
  CHECK(texts(arrow::int64(), "[-9223372036854775808, 0]") == "-9223372036854775808 0");
  CHECK(texts(arrow::float32(), "[0.1, 16777216]") == "0.1 16777216.0");
  CHECK(texts(arrow::float64(), "[0.30000000000000004, -0.0, 100000, 1e300, 5e-324, NaN, -Inf]") ==
        "0.30000000000000004 -0.0 100000.0 1e+300 5e-324 nan -inf");
  CHECK(texts(arrow::decimal128(15, 2), R"(["0.00", "-0.05", "0.50", "-12.30"])") ==
        "0.00 -0.05 0.50 -12.30");
  const std::string nines(38, '9');
  CHECK(texts(arrow::decimal128(38, 38), "[\"-0." + nines + "\"]") == "-0." + nines);
  CHECK(texts(arrow::decimal128(38, 0), "[\"" + nines + "\", \"0\"]") == nines + " 0");
}

TEST_CASE("dates and timestamps are ISO 8601 over their whole range") {
  CHECK(texts(arrow::date32(), "[0, -1, 19782, -719162, 2147483647, -2147483648]") ==
        "1970-01-01 1969-12-31 2024-02-29 0001-01-01 +5881580-07-11 -5877641-06-23");
  CHECK(texts(arrow::timestamp(arrow::TimeUnit::MICRO), "[-1, 1510871468000000]") ==
        "1969-12-31T23:59:59.999999 2017-11-16T22:31:08");
  CHECK(texts(arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"), "[-9223372036854775808]") ==
        "-290308-12-21T19:59:05.224192Z");
}

TEST_CASE("CSV tells NULL from empty text, and quotes what needs it") {
  const auto batch =
      column_of(arrow::utf8(), R"([null, "", "a,b", "5\" nail", "a\nb", " a", "é"])");
  CHECK(written(csv_writer, batch) == "v\n\n\"\"\n\"a,b\"\n\"5\"\" nail\"\n\"a\nb\"\n\" a\"\né\n");
  const std::string long_text(300'000, 'x');
  CHECK((texts(arrow::utf8(), "[\"" + long_text + "\", \"y\"]") == long_text + " y"));
}

TEST_CASE("JSON Lines is valid JSON") {
  CHECK(written(jsonl_writer, column_of(arrow::float64(), "[NaN, -Inf, null, 1]")) ==
        "{\"v\":\"NaN\"}\n{\"v\":\"-Infinity\"}\n{\"v\":null}\n{\"v\":1.0}\n");
  std::string every_ascii;
  for (int c = 0; c < 128; ++c) every_ascii += static_cast<char>(c);
  const auto batch = column_of(arrow::utf8(), nlohmann::json::array({every_ascii}).dump());
  CHECK(nlohmann::json::parse(written(jsonl_writer, batch)).at("v") == every_ascii);
}

TEST_CASE("a table lines up wide characters and defuses control characters") {
  const auto batch =
      unwrap(column_of(arrow::utf8(), R"(["日本", "\u001b[2J", null])")
                 ->AddColumn(1, "n", column_of(arrow::int32(), "[1, 22, 3]")->column(0)));
  CHECK(written(table_writer, batch) ==
        "v         n\n"
        "-------  --\n"
        "日本      1\n"
        "\\x1b[2J  22\n"
        "NULL      3\n"
        "(3 rows)\n");
  CHECK(printable("\xff\xc2\x9b\n") == "\\xff\\u009b\\n");
}

TEST_CASE("times are ISO 8601, and lists, structs and maps are JSON") {
  CHECK(texts(to_arrow(Type{Kind::time}), "[0, 86399999999, 30360250000]") ==
        "00:00:00 23:59:59.999999 08:26:00.250000");
  const auto batch = column_of(to_arrow(parse_type("struct<T:list<float64>,m:map<date,binary>>")),
                               R"([null, [[], null], [[null, NaN], [[0, "\n"], [1, null]]]])");
  CHECK(written(jsonl_writer, batch) == R"({"v":null}
{"v":{"T":[],"m":null}}
{"v":{"T":[null,"NaN"],"m":{"1970-01-01":"\\x0A","1970-01-02":null}}}
)");
  CHECK(written(csv_writer, batch->Slice(0, 2)) ==
        "v\n\n"
        R"("{""T"":[],""m"":null}")"
        "\n");
  CHECK(written(table_writer, batch).find(R"({"T":[],"m":null})") != std::string::npos);
  const auto keys =
      column_of(to_arrow(parse_type("map<list<string>,bool>")), R"([[[["a"], true]]])");
  CHECK(written(jsonl_writer, keys) == R"({"v":{"[\"a\"]":true}})"
                                       "\n");
}

TEST_CASE("a spreadsheet gets no formula, and numbers stay numbers") {
  const auto text =
      column_of(arrow::utf8(), R"(["=1", "+1", " -1", "@a", "\ta", "a;=1", "a\n-1", "a-1"])");
  CHECK(written(spreadsheet_writer, unwrap(text->RenameColumns({"=v"}))) ==
        "\xef\xbb\xbf'=v\n'=1\n'+1\n' -1\n'@a\n\"'\ta\"\n\"a;'=1\"\n\"a\n'-1\"\na-1\n");
  CHECK(written(spreadsheet_writer, column_of(arrow::float64(), "[-1.5, -Inf]")).substr(3) ==
        "v\n-1.5\n'-inf\n");
}

TEST_CASE("no text format sends a control character to a terminal") {
  // Long enough for the writers' buffer to end inside a character.
  std::string controls;
  for (int i = 0; i < 50'000; ++i) controls += "\x1b\r\x7f\xc2\x9b\xe2\x80\xae!";
  const auto values = nlohmann::json::array({controls}).dump();
  for (const auto& column : {column_of(arrow::utf8(), values), column_of(arrow::binary(), values),
                             column_of(arrow::list(arrow::utf8()), "[" + values + "]")}) {
    const Batch batch = unwrap(column->RenameColumns({controls.substr(0, 9)}));
    for (const MakeWriter make : {table_writer, csv_writer, spreadsheet_writer, jsonl_writer}) {
      CHECK(std::ranges::all_of(written(make, batch, true, true),
                                [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }));
    }
    CHECK((nlohmann::json::parse(written(jsonl_writer, batch, true, true)) ==
           nlohmann::json::parse(written(jsonl_writer, batch))));
  }
}

TEST_CASE("Arrow and Parquet read back, but an unfinished Parquet file does not") {
  const auto batch = column_of(arrow::decimal128(15, 2), R"(["1.25", null, "-3.00"])");
  const auto expected = unwrap(arrow::Table::FromRecordBatches({batch}));
  const auto source = [&](MakeWriter make, bool finish) {
    return std::make_shared<arrow::io::BufferReader>(
        arrow::Buffer::FromString(written(make, batch, finish)));
  };
  const auto stream = unwrap(arrow::ipc::RecordBatchStreamReader::Open(source(arrow_writer, true)));
  CHECK(unwrap(stream->ToTable())->Equals(*expected));

  auto* pool = arrow::default_memory_pool();
  std::shared_ptr<arrow::Table> table;
  check(unwrap(parquet::arrow::OpenFile(source(parquet_writer, true), pool))->ReadTable(&table));
  CHECK(table->Equals(*expected));
  CHECK(!parquet::arrow::OpenFile(source(parquet_writer, false), pool).ok());
}

FlagValue given(std::string_view text) { return {"--flag", text}; }

TEST_CASE("flags' values") {
  CHECK(given("010").number(0, 10) == 10);
  CHECK(given("64k").size() == 65536);
  CHECK(given("2 GiB").size() == std::uint64_t{2} << 30);
  CHECK(given(R"(a b, "c,""d""" ,e)").names() == std::vector<std::string>{"a b", "c,\"d\"", "e"});
  CHECK(
      given("a=decimal(15, 2),b (x)=date").pairs() ==
      std::vector<std::pair<std::string, std::string>>{{"a", "decimal(15, 2)"}, {"b (x)", "date"}});
  for (const auto* bad : {"", "-1", "11", "1x", "0x1"}) {
    CHECK_THROWS_AS(given(bad).number(0, 10), UsageError);
  }
  for (const auto* bad : {"", "0", "-1", "1.5m", "1ib", "99999999999t"}) {
    CHECK_THROWS_AS(given(bad).size(), UsageError);
  }
  for (const auto* bad : {"", "a,", ",a", "\"a", "\"a\"b"}) {
    CHECK_THROWS_AS(given(bad).names(), UsageError);
  }
  for (const auto* bad : {"", "a", "a=", "=b", "a=b,"}) {
    CHECK_THROWS_AS(given(bad).pairs(), UsageError);
  }
}

}  // namespace
}  // namespace hh::cli
