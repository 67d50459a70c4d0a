// JSON Lines, arrays and sequences of objects.
#include <doctest/doctest.h>

#include "test/runtime/input/loading.hpp"

using namespace hh;
using namespace hh::testing;

namespace {

// JSON Lines with one key.
std::string values(const Strings& written) {
  std::string lines;
  for (const std::string& value : written) lines += "{\"a\": " + value + "}\n";
  return lines;
}

std::string nested(std::size_t levels) {
  return repeated("[", levels) + "1" + repeated("]", levels);
}

}  // namespace

TEST_CASE("every framing gives the same rows at every chunk size") {
  const std::string one = R"({"a": 1, "b": "}]\"\n,"})";
  const std::string two = R"({"b": "é"})";
  const std::vector<std::string> contents{one + "\n" + two + "\n",
                                          "\ufeff\r\n" + one + "\r\n\r\n" + two,
                                          one + "\r" + two + "\r",
                                          one + two,
                                          "[" + one + "," + two + "]",
                                          " [\n " + one + " ,\n " + two + "\n]\n",
                                          "[]\n[" + one + "]\n[" + two + "]",
                                          "{\n" + one.substr(1) + "\n{\n" + two.substr(1)};
  for (const std::string& content : contents) {
    CAPTURE(content);
    for (std::size_t size = 1; size <= content.size(); ++size) {
      CHECK(load(content, {.chunk_size = size}).text() == "1|'}]\"\n,';NULL|'é';");
    }
  }
}

TEST_CASE("JSON types come from all rows, and lose nothing") {
  const auto type_of = [](const Strings& written) {
    return load(values(written)).columns.substr(2);
  };
  CHECK(type_of({"1", "null", "-9223372036854775808"}) == "int64");
  CHECK(type_of({"1", "1e3", "NaN", "\"-Infinity\"", "\"NA\""}) == "float64");
  CHECK(type_of({"true", "false"}) == "bool");
  CHECK(type_of({"\"12\"", "\"true\"", "\"01/02/2024\""}) == "string");
  CHECK(type_of({"\"2024-01-31\""}) == "date");
  CHECK(type_of({"\"2024-01-31T08:00:00+01:00\""}) == "timestamptz");
  CHECK(type_of({"[]", "[1]", "[2.5]"}) == "list<float64>");
  CHECK(type_of({R"({"x": 1})", R"({"y": [{"z": true}]})"}) ==
        "struct<x:int64,y:list<struct<z:bool>>>");
  CHECK(load(values({"1582218195625938945", "null"})).text() == "1582218195625938945;NULL;");
  CHECK(load(values({"1234567890123456789012345", "1"})).text() ==
        "'1234567890123456789012345';'1';");
  CHECK(load(values({"9007199254740993", "0.5"})).text() == "'9007199254740993';'0.5';");
  CHECK(load(values({"1e999"})).text() == "'1e999';");

  const Loaded late = load(repeated(values({"1"}), 20'000) + R"({"a": 2.5, "b": "x"})");
  CHECK(late.columns == "a:float64 b:string");
  CHECK(late.last_row() == "2.5|'x'");
}

TEST_CASE("what no type holds is kept as JSON text") {
  const Loaded mixed = load(values({"1", "\"x\"", "[1, {\"b\": \"c d\"}]"}));
  CHECK(mixed.text() == R"('1';'x';'[1,{"b":"c d"}]';)");
  CHECK_HAS(mixed.notes, "several kinds");
  CHECK(load(values({"{}"})).text() == "'{}';");
  CHECK(load(values({R"({"k": 1, "K": 2})"})).text() == R"('{"k":1,"K":2}';)");
  CHECK(load(R"({"k": 1, "K": 2, "": 3})").columns == "k:int64 K_1:int64 column3:int64");
}

TEST_CASE("JSON follows the input flags") {
  CHECK(load(values({"\"007\"", "17850.0"}), {.types = {{"a", "int32"}}}).text() == "7;17850;");
  CHECK(load(values({"1.50", "true"}), {.all_text = true}).text() == "'1.50';'true';");
  CHECK(load(values({"-999", "\"-\"", "1"}), {.nulls = {"-999", "-"}}).text() == "NULL;NULL;1;");
  CHECK(load(values({"\"01/02/2024\""}), {.date_format = "%d/%m/%Y"}).text() == "2024-02-01;");
  CHECK(load(values({"1"}), {.columns = {"b"}}).columns == "b:int64");
  CHECK(load(values({R"("\\x00é")"}), {.types = {{"a", "binary"}}}).text() ==
        std::string("'\0é';", 6));
  CHECK_HAS(refusal(values({"\"01/02/2024\""}), {.types = {{"a", "date"}}}), "--date-format");
  CHECK_HAS(refusal(values({"\"1,234\""}), {.types = {{"a", "float64"}}}), "--decimal-mark");
  CHECK_HAS(refusal(values({R"({"NA": 1})"}), {.types = {{"a", "map<int64,int64>"}}}),
            "'NA' does not fit");
}

TEST_CASE("a JSON append is matched by name, and refuses what would be lost") {
  const Schema table = schema_of({{"Customer ID", "int32"}, {"s", "struct<x:int64>"}});
  CHECK(load("{\"s\": null, \"customer_id\": 1}\n{}", {}, table).text() == "1|NULL;NULL|NULL;");
  CHECK(load("[]", {}, table).row_count() == 0);
  const Loaded sparse = load(R"({"customer_id": 1})", {}, table);
  CHECK(sparse.text() == "1|NULL;");
  CHECK_HAS(sparse.notes, "column 's': no row has this key");
  CHECK_HAS(refusal(R"({"customer": 1})", {}, table), "no column 'customer'");
  CHECK_HAS(refusal("{\"s\": null}\n{\"Customer ID\": 2.5}", {}, table),
            "line 2, column 'Customer ID': '2.5' does not fit int32");
  CHECK_HAS(refusal("[{\"Customer ID\": 1,\n\"s\": {\n\"x\": \"y\"}}]", {}, table),
            "line 3, column 's.x'");
  CHECK_HAS(refusal(R"({"Customer ID": 1, "s": {"y": 1}})", {}, table), "has no field 'y'");
  CHECK_HAS(refusal(R"({"Customer ID": 1, "s": 7})", {}, table), "'7' does not fit");
}

TEST_CASE("JSON keeps every digit of a fraction") {
  const Schema table = schema_of({{"a", "float64"}});
  for (const std::string number : {"99999999999999.99", "1.000000000000000001"}) {
    CHECK(load(values({number, "2.5"})).text() == '\'' + number + "';'2.5';");
    CHECK_HAS(refusal(values({number}), {}, table), "would be rounded");
  }
  CHECK(load(values({"0.30000000000000004"})).columns == "a:float64");
  CHECK(load(values({"0.30000000000000004"}), {}, table).text() == "0.30000000000000004;");
}

TEST_CASE("rows that are wrapped in an object") {
  const std::string page = "{\"n\": 2, \"r\": {\"data\": [{\"id\": 1},\n{\"id\": 2} ]}}\n";
  CHECK_HAS(refusal(page), "--records 'r.data'");
  CHECK_HAS(refusal(page, {}, schema_of({{"id", "int64"}})), "--records 'r.data'");
  CHECK(load(page, {.records = "r.data"}).text() == "1;2;");
  CHECK(
      load(page + R"({"r": {"data": []}})" + page, {.chunk_size = 1, .records = "r.data"}).text() ==
      "1;2;1;2;");
  CHECK_HAS(refusal(page, {.records = "data"}), "line 1: there is no array 'data'");
  CHECK_HAS(refusal("{\"d\": [{\"id\": 1},\n7]}", {.records = "d"}),
            "line 2: '7' is not an object");

  const Loaded whole = load(page, {.records = "."});
  CHECK(whole.row_count() == 1);
  CHECK(load(page, {}, whole.schema).row_count() == 1);
  CHECK(load(page + page).row_count() == 2);
  const TempFolder folder;
  CHECK(load_files({folder.write("a.jsonl", R"({"d": [{"id": 1}]})")}).row_count() == 1);
}

TEST_CASE("bad JSON names its line") {
  for (const char* row :
       {R"({"a": 1)", R"({"a": })", R"({"a": 01})", R"({"a": 1 2})", R"({"a": tru})", R"({"a": "x)",
        R"({"a": 1,})", R"({a: 1})", R"({"a": [1})", R"({"a": "\ud800"})", R"({"a": 1}})",
        R"({"a": 1}, {"a": 2})", R"({"a": 1}] [)", R"({"a": [)", "[1]", "7",
        R"({"a": 1, "a": 2})"}) {
    CAPTURE(row);
    CHECK_HAS(refusal(values({"0"}) + row + "\n" + values({"3"})), "in.csv' line 2");
  }
  CHECK_HAS(refusal("[{\"a\": 1}\n{\"a\": 2}]"), "line 2: a comma or ] is missing");
  CHECK_HAS(refusal("[{\"a\": 1}]\nx"), "line 2: 'x' follows the array's end");
  CHECK_HAS(refusal("[]"), "is empty");
  const std::string whole = R"([{"a": [1, "x"]}, {"a": null}])";
  for (std::size_t size = 2; size < whole.size(); ++size)
    CHECK_HAS(refusal(whole.substr(0, size)), "cut short");
}

TEST_CASE("JSON's limits") {
  CHECK(load(values({nested(100)})).row_count() == 1);
  CHECK_HAS(refusal(values({"1", nested(101)})),
            "line 2, column 'a': the nesting is deeper than the limit of 100");
  CHECK_HAS(refusal(repeated("[", 1'000'000)), "limit of 100");
  std::string wide = "{\"k\": 0";
  for (int key = 1; key < 4096; ++key) wide += fmt::format(", \"k{}\": 0", key);
  CHECK(load(wide + "}").schema.columns.size() == 4096);
  CHECK_HAS(refusal(wide + ", \"more\": 0}"), "limit of 4,096");
  CHECK_HAS(refusal(values({"1", '"' + std::string(64 * mib, 'x') + '"'})),
            "line 2: the row is longer than the limit of 64 MiB");
}

TEST_CASE("CSV is matched to the JSON beside it") {
  const TempFolder folder;
  folder.write("a.csv", "B,a\nx,1\n");
  folder.write("b.json", R"([{"a": 2.5, "b": "y"}])");
  CHECK(load_files({folder.path()}).text() == "2.5|'y';1|'x';");
}
