// Types, NULLs, numbers and dates.
#include <arrow/array/array_base.h>
#include <doctest/doctest.h>

#include <chrono>
#include <cmath>
#include <random>

#include "runtime/input/csv/column_builder.hpp"
#include "runtime/input/csv/examine.hpp"
#include "runtime/input/values/plain_values.hpp"
#include "runtime/input/values/values.hpp"
#include "test/runtime/input/loading.hpp"

using namespace hh;
using namespace hh::testing;

namespace {

// The type and values that one column of `values`, separated by '\n', comes out with.
std::string column(const std::string& values, InputOptions options = {}) {
  options.delimiter = options.delimiter.value_or('\t');
  const Loaded loaded = load("v\n" + values + "\n", options);
  return loaded.columns.substr(2) + ' ' + loaded.text();
}

InputOptions as(const std::string& type) { return {.types = {{"v", type}}, .delimiter = '\t'}; }

}  // namespace

TEST_CASE("a late value types a new table as if all rows had been sampled") {
  const Loaded real = load(hiding("p,v\n", ",1\n", ",2.5\n"));
  CHECK(real.columns == "p:string v:float64");
  CHECK(real.restarts == 1);
  CHECK(real.row_count() == 10'106);
  CHECK(load(hiding("p,v\n", ",1\n", ",C536379\n")).columns == "p:string v:string");
  CHECK(load(hiding("p,v\n", ",1\n", ",00501\n")).columns == "p:string v:string");
  CHECK(load(hiding("p,v\n", ",\n", ",7\n")).columns == "p:string v:int64");
  CHECK(load(hiding("p,v\n", ",NA\n", ",true\n")).columns == "p:string v:bool");
  CHECK(load(hiding("p,v\n", ",0.5\n", ",1582218195625938945\n")).columns == "p:string v:string");
  CHECK(load(hiding("p,v\n", ",2024-01-31\n", ",2024-01-31 10:00\n")).columns ==
        "p:string v:timestamp");

  const Loaded last = load(hiding("p,v\n", ",1\n", ",1\n") + "x,C536379");
  CHECK(last.last_row() == "'x'|'C536379'");
  CHECK(last.restarts == 0);
}

TEST_CASE("many surprises cost at most two restarts") {
  std::string content = "p,a,b,c,d,e\n";
  for (const char* odd :
       {",x,1,1,1,1\n", ",1,x,1,1,1\n", ",1,1,x,1,1\n", ",1,1,1,x,1\n", ",1,1,1,1,.5\n"}) {
    content += hiding("", ",1,1,1,1,1\n", odd);
  }
  const Loaded loaded = load(content);
  CHECK(loaded.columns == "p:string a:string b:string c:string d:string e:float64");
  CHECK(loaded.restarts == 2);
}

TEST_CASE("text inside quotes that looks like rows does not decide a type") {
  const std::string content = "n,t\n" + repeated("1,\"" + repeated("x,y\n", 10'000) + "\"\n", 120);
  const Loaded loaded = load(content);
  CHECK(loaded.columns == "n:int64 t:string");
  CHECK(loaded.row_count() == 120);
}

TEST_CASE("an append refuses a value of another type") {
  const Schema table = schema_of({{"p", "string"}, {"v", "int64"}});
  CHECK_HAS(refusal(hiding("p,v\n", ",1\n", ",2.5\n"), {}, table),
            "line 107, column 'v': '2.5' does not fit int64");
  CHECK_HAS(refusal("p,v\nx,1\nx,C536379\n", {}, table), "line 3, column 'v': 'C536379'");
  CHECK_HAS(refusal("p,v\nx,00501\n", {}, table), "--types 'v=int64'");
  CHECK(load("p,v\nx,00501\n", {.types = {{"v", "int64"}}}, table).text() == "'x'|501;");
  CHECK(load("p,v\n007,17850.0\n", {}, table).text() == "'007'|17850;");
  CHECK_HAS(refusal("v\n1582218195625938945\n", {}, schema_of({{"v", "float64"}})),
            "would be rounded");
  CHECK_HAS(refusal("p,v\nx,1\n", {.types = {{"v", "string"}}}, table), "already int64");
}

TEST_CASE("codes stay text") {
  CHECK(column("00501\n10001") == "string '00501';'10001';");
  CHECK(column("+4930123") == "string '+4930123';");
  CHECK(column("0E8\nJFK") == "string '0E8';'JFK';");
  CHECK(column("192.168.100.200") == "string '192.168.100.200';");
  CHECK(column("555 123") == "string '555 123';");
  CHECK(column("1e999") == "string '1e999';");
  CHECK(column("1\ntrue", {.header = true}) == "string '1';'true';");
  CHECK(column("1\n2024-01-31", {.all_text = true}) == "string '1';'2024-01-31';");
}

TEST_CASE("numbers") {
  CHECK(column("1012\n1012.3\n1e3\nnan\n-Inf\n.5") == "float64 1012;1012.3;1000;nan;-inf;0.5;");
  CHECK(column("0\n-7\n 12 \n\"13\"\n\u22125") == "int64 0;-7;12;13;-5;");
  CHECK(column("1582218195625938945\n\"\"\n-9223372036854775808") ==
        "int64 1582218195625938945;NULL;-9223372036854775808;");
  CHECK(column("9223372036854775808") == "string '9223372036854775808';");
  CHECK(column("1234567890123456789012345\n1") == "string '1234567890123456789012345';'1';");
  CHECK(column("17850.0\n1e3", as("int64")) == "int64 17850;1000;");
  CHECK_HAS(refusal("v\n17850.5\n", as("int64")),
            "line 2, column 'v': '17850.5' does not fit int64");
  CHECK_HAS(refusal("v\n2147483648\n", as("int32")), "out of range");
  CHECK_HAS(refusal("v\n1e39\n", as("float32")), "out of range");
  CHECK(column("1.5\n-12\n999.990", as("decimal(5,2)")) == "decimal(5,2) 1.50;-12.00;999.99;");
  CHECK_HAS(refusal("v\n0.005\n", as("decimal(5,2)")), "too many digits");
  CHECK_HAS(refusal("v\n1000\n", as("decimal(5,2)")), "too many digits");
  CHECK(column(repeated("9", 38), as("decimal(38,0)")) ==
        "decimal(38,0) " + repeated("9", 38) + ";");
}

TEST_CASE("every digit of a fraction is kept") {
  const Schema table = schema_of({{"v", "float64"}});
  for (const std::string number : {"99999999999999.99", "1234567890123456.78",
                                   "1.000000000000000001", "0.123456789012345678"}) {
    CHECK(column("2.5\n" + number) == "string '2.5';'" + number + "';");
    CHECK_HAS(load("v\n" + number).notes, "decimal");
    CHECK_HAS(refusal("v\n" + number, {}, table), "would be rounded");
    CHECK(load("v\n" + number, as("float64"), table).row_count() == 1);
  }
  CHECK(column("99999999999999.99", as("decimal(18,2)")) == "decimal(18,2) 99999999999999.99;");
  CHECK(load(hiding("p,v\n", ",0.5\n", ",99999999999999.99\n")).columns == "p:string v:string");
}

TEST_CASE("floats that a program wrote stay floats, at any length") {
  std::mt19937_64 random(6);
  std::string content = "v\n2.500000000000000000000\n";
  for (int i = 0; i < 5000; ++i) {
    const double value = std::ldexp(static_cast<double>(random() >> 11), -20 - i % 70);
    content += fmt::format("{0}\n{0:.16g}\n{0:.17g}\n{0:.18e}\n{0:.20f}\n", value);
  }
  CHECK(load(content).columns == "v:float64");
}

TEST_CASE("a minus may follow the decimals") {
  CHECK(column("1.100,25-\n20.000,00\n49,75-") == "float64 -1100.25;20000;-49.75;");
  for (const std::string text : {"12-", "49,-", "-1.5-"}) {
    CHECK(column(text) == "string '" + text + "';");
  }
}

TEST_CASE("what is nearly a date or a time gets a note with a flag that works") {
  const std::string fine = "2024-02-01 08:15:30.1234567\n2024-02-02 09:00:00.0000000";
  CHECK_HAS(load("v\n" + fine).notes, "--types 'v=timestamp'");
  CHECK(column(fine, as("timestamp")) ==
        "timestamp 2024-02-01 08:15:30.123456;2024-02-02 09:00:00.000000;");
  CHECK_HAS(refusal("v\n" + fine, {}, schema_of({{"v", "timestamp"}})), "line 2, column 'v'");
  CHECK_HAS(load("v\n1/5/24\n11/28/23\n").notes, "--date-format '%m/%d/%y' reads");
  CHECK_HAS(load("v\n1/5/24\n").notes, "'%d/%m/%y' or '%m/%d/%y'");
  CHECK(column("1/5/24\n11/28/23", {.date_format = "%m/%d/%y"}) == "date 2024-01-05;2023-11-28;");
}

TEST_CASE("a number that outgrows its column is told the way out") {
  CHECK_HAS(refusal("v\n10.50\n", {}, schema_of({{"v", "int64"}})), "--widen 'v=float64'");
  CHECK_HAS(refusal("v\n3000000000\n", {}, schema_of({{"v", "int32"}})), "--widen 'v=int64'");
}

TEST_CASE("decimal marks") {
  for (const char* content : {"a\tb\n1.250\tx\n980\ty\n", "a|b\n1.250|x\n980|y\n"}) {
    CHECK_HAS(refusal(content), "line 2, column 'a': '1.250' may have decimals or thousands");
    CHECK(load(content, {.decimal_mark = ','}).text() == "1250|'x';980|'y';");
  }
  CHECK(load("a\tb\n1.250\t2,5\n").text() == "1250|2.5;");
  CHECK(load("a\tb\n1.250\t2.5\n").text() == "1.25|2.5;");
  CHECK(load("a;b\n1.234,56;1.234\n-2,5;7\n").text() == "1234.56|1234;-2.5|7;");
  CHECK(load("a,b\n\"1,234.56\",\"1,234\"\n2,1.5\n").text() == "1234.56|1234;2|1.5;");
  CHECK(load("a,b\n\"1,234\",x\n").text() == "1234|'x';");
  CHECK(load("a,b\n1.234,x\n").text() == "1.234|'x';");
  CHECK(load("a;b\n1\u00a0234,5;x\n").text() == "1234.5|'x';");
  CHECK(column("1.5\n2,5") == "string '1.5';'2,5';");
  CHECK_HAS(refusal("a;b\n7;x\n1.234;y\n"),
            "line 3, column 'a': '1.234' may have decimals or thousands");
  CHECK(load("a;b\n1.234;x\n", {.decimal_mark = ','}).text() == "1234|'x';");
  CHECK(load("a;b\n1,234;x\n", {.decimal_mark = ','}).text() == "1.234|'x';");
  CHECK(load(hiding("p;v\n", ";1,234\n", ";1,5\n")).last_row().ends_with("|1.234"));
  CHECK(load(hiding("p,v\n", ",\"1,234\"\n", ",\"1,5\"\n")).last_row().ends_with("|1.234"));
}

TEST_CASE("NULLs") {
  CHECK(column("1\nNA\nNULL\nN/A\n\\N\n\"\"") == "int64 1;NULL;NULL;NULL;NULL;NULL;");
  CHECK(load("a,b,c\nx,,y\nx,\"\",y\n").text() == "'x'|NULL|'y';'x'|''|'y';");
  for (const std::string word : {"NA", "NULL", "None"}) {
    const Loaded loaded = load("v\nFR\n" + word + "\n", {}, schema_of({{"v", "string"}}));
    CHECK(loaded.text() == "'FR';'" + word + "';");
    CHECK_HAS(loaded.notes, "--null");
  }
  CHECK(load("v\nNAME\nDNA\n").notes.find("--null") == std::string::npos);
  CHECK(column("FR\nNA", {.nulls = {"NA"}}) == "string 'FR';NULL;");
  CHECK(column("1\n-999\n?", {.nulls = {"-999", "?"}}) == "int64 1;NULL;NULL;");
}

TEST_CASE("dates") {
  CHECK(column("01/02/2024\n31/01/2024") == "date 2024-02-01;2024-01-31;");
  CHECK(column("1/2/2024\n1/31/2024") == "date 2024-01-02;2024-01-31;");
  CHECK(column("01.02.2024\n2024/03/04\n5 Jun 2024\n\"July 6, 2024\"\n07-AUG-2024") ==
        "date 2024-02-01;2024-03-04;2024-06-05;2024-07-06;2024-08-07;");
  CHECK(column("2023-02-29") == "string '2023-02-29';");
  CHECK_HAS(refusal("v\n31/01/2024\n01/31/2024\n"), "the column has the day first");
  CHECK_HAS(refusal("v\n31/01/2024\n01/31/2024\n", as("date")), "line 3, column 'v'");
  CHECK(load(hiding("p,v\n", ",01/02/2024\n", ",31/01/2024\n")).last_row().ends_with("2024-02-01"));
  CHECK(load(hiding("p,v\n", ",01/02/2024\n", ",01/31/2024\n")).last_row().ends_with("2024-01-02"));

  CHECK_HAS(refusal("v\n01/02/2024\n"),
            "line 2, column 'v': '01/02/2024' may have the day or the month first");
  CHECK_HAS(refusal("v\n01/02/2024\n", as("date")), "--date-format");
  CHECK_HAS(refusal(hiding("p,v\n", ",2024-01-01\n", ",01/02/2024\n")), "line 107, column 'v'");
  CHECK(column("01/02/2024", {.date_format = "%m/%d/%Y"}) == "date 2024-01-02;");
  CHECK(column("01/02/24 10:30", {.date_format = "DD/MM/YY"}) ==
        "timestamp 2024-02-01 10:30:00.000000;");
  CHECK(column("2024-01-02", {.date_format = "%Y-%d-%m"}) == "date 2024-02-01;");
  CHECK(load("d,n\n20240131,20240131\n20240201,7\n", {.date_format = "%Y%m%d"}).text() ==
        "2024-01-31|20240131;2024-02-01|7;");
  CHECK(load("d,c\n01022024,01022024\n31012024,7\n", {.date_format = "%d%m%Y"}).text() ==
        "2024-02-01|'01022024';2024-01-31|'7';");
  CHECK_HAS(refusal("v\n1\n", {.date_format = "%Q"}), "not a date format");
}

TEST_CASE("timestamps are the same instant in any TZ") {
  ::setenv("TZ", "XXX-5:30", 1);
  ::tzset();
  const std::string instant = "2024-01-31 10:00:00.500000Z;";
  CHECK(column("2024-01-31T10:00:00.5Z\n2024-01-31 "
               "15:30:00.500+05:30\n2024-01-31T02:00:00.500000000-0800\n"
               "2024-01-31 10:00:00.5 UTC") == "timestamptz " + repeated(instant, 4));
  CHECK(column("2024-01-31 10:00:00.5", as("timestamptz")) == "timestamptz " + instant);
  CHECK(column("1969-12-31T23:59:59.25\n1/31/2024 12:05 AM") ==
        "timestamp 1969-12-31 23:59:59.250000;2024-01-31 00:05:00.000000;");
  CHECK(column("2024-01-31T10:00Z\n2024-01-31T10:00").starts_with("string"));
  CHECK(column("2024-01-31T10:00:00.1234567").starts_with("string"));
  CHECK_HAS(refusal("v\n2024-01-31T10:00:00Z\n", as("timestamp")), "needs timestamptz");
  CHECK_HAS(refusal("v\n2024-01-31T10:00:00\n", as("date")), "needs timestamp");
  ::unsetenv("TZ");
}

TEST_CASE("every type can be asked for") {
  const Loaded loaded = load(
      "a,b,c,d,e,f,g,h,i,j,k\nyes,1,2,0.1,0.1,1.5,2024-01-31,2024-01-31,2024-01-31,007,\xff\xe9\n,,"
      ",,,,,,,,\n",
      {.types = {{"a", "bool"},
                 {"b", "int32"},
                 {"c", "int64"},
                 {"d", "float32"},
                 {"e", "float64"},
                 {"f", "decimal(3,1)"},
                 {"g", "date"},
                 {"h", "timestamp"},
                 {"i", "timestamptz"},
                 {"j", "string"},
                 {"K", "binary"}}});
  CHECK(loaded.rows() == Strings{"true|1|2|0.1|0.1|1.5|2024-01-31|2024-01-31 00:00:00.000000|"
                                 "2024-01-31 00:00:00.000000Z|'007'|'\xff\xe9'",
                                 repeated("NULL|", 10) + "NULL"});
  CHECK(column("True\nFALSE\ntRUE") == "bool true;false;true;");
  CHECK_HAS(refusal("a\n1\n", as("int64")), "--types names 'v'");
}

TEST_CASE("the calendar agrees with the standard library's") {
  int wrong = 0;
  for (const int year : {1, 4, 100, 1582, 1900, 1969, 1970, 2000, 2023, 2024, 2100, 9999}) {
    for (unsigned month = 0; month <= 13; ++month) {
      for (unsigned day = 0; day <= 32; ++day) {
        const auto date =
            std::chrono::year(year) / std::chrono::month(month) / std::chrono::day(day);
        const bool same_days =
            !date.ok() || csv::days_since_epoch(year, month, day) ==
                              std::chrono::sys_days(date).time_since_epoch().count();
        wrong += csv::is_date(year, month, day) != date.ok() || !same_days ? 1 : 0;
      }
    }
  }
  CHECK(wrong == 0);
}

// A space before a value keeps it from the short cuts.
TEST_CASE("the short cuts give what the general parsers give") {
  const Strings seeds{"0",
                      "-7",
                      "12345678",
                      "123456789",
                      "9007199254740993",
                      "9223372036854775807",
                      "0.04",
                      "-21168.23",
                      "1.234",
                      "12,5",
                      "123,456",
                      "16777217.5",
                      "10.357019999999999",
                      "123456789012345.6789",
                      "99999999999999.99",
                      "0.30000000000000004",
                      "0.00000000001",
                      "2024-02-29",
                      "1999-12-31 23:59:59",
                      "2013-01-01T06:00:00.123456Z"};
  std::mt19937 random(3);
  Strings values;
  for (int i = 0; i < 6000; ++i) {
    std::string value = seeds[random() % seeds.size()];
    for (unsigned edits = random() % 3; edits > 0; --edits) {
      const std::string c(1, "01234567890123456789-.,:/eZ+\xb1"[random() % 29]);
      value.replace(random() % (value.size() + 1), random() % 2, c, 0, random() % 4 == 0 ? 0 : 1);
    }
    if (!value.empty()) values.push_back(value);
  }
  std::string content;
  for (const std::string& value : values) content.append(value).append("\t ").append(value) += '\n';
  csv::Format format{.dialect = {'\t'}, .fields = 2};
  const csv::Grid grid(Bytes::copy_of(content), format);
  REQUIRE(grid.rows() == values.size());

  std::string scratch;
  for (std::uint32_t row = 0; row < grid.rows(); ++row) {
    CAPTURE(values[row]);
    REQUIRE(csv::written_shapes(grid.column(0)[row], format, scratch) ==
            csv::shapes_of({values[row]}, {}));
  }
  for (const char* type : {"int32", "int64", "float32", "float64", "decimal(9,2)", "decimal(38,20)",
                           "date", "timestamp", "timestamptz"}) {
    for (std::uint32_t row = 0; row < grid.rows(); ++row) {
      const csv::ColumnFormat column{.reading = {parse_type(type), row % 4 == 0 ? ',' : '.'}};
      csv::ColumnBuilder quick(column, 1, 0);
      csv::ColumnBuilder general(column, 1, 0);
      quick.append(grid, format, 0, {&row, 1});
      general.append(grid, format, 1, {&row, 1});
      if (quick.failed() != general.failed() || quick.shapes() != general.shapes() ||
          !std::move(quick).finish()->Equals(std::move(general).finish())) {
        FAIL(values[row], " as ", std::string(type));
      }
    }
  }
}

TEST_CASE("times, nested values and far dates are read as a scan writes them") {
  const auto as = [](const char* type, const std::string& rows) {
    return load("a\n" + rows, {}, schema_of({{"a", type}}));
  };
  CHECK(as("time", "08:26:00.000001\n1:05 PM\n").text() == "08:26:00.000001;13:05:00.000000;");
  CHECK(as("date", "+10000-01-01\n0000-03-01\n-0001-12-31\n").text() ==
        "10000-01-01;0000-03-01;-0001-12-31;");
  CHECK(as("float64", "9007199254740994.0\n").row_count() == 1);
  CHECK(as("list<int64>", "\"[1, null]\"\n\n[]\n").text() ==
        load("{\"a\":[1,null]}\n{}\n{\"a\":[]}").text());
  CHECK_HAS(refusal("a\n[1]\n[1.5]\n", {}, schema_of({{"a", "list<int64>"}})),
            "line 3, column 'a'");
  CHECK_HAS(refusal("a\n24:00\n", {}, schema_of({{"a", "time"}})), "does not fit time");
  CHECK_HAS(refusal("a\n9007199254740993.0\n", {}, schema_of({{"a", "float64"}})), "rounded");
}
