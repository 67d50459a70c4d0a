// Files, folders, pipes, encodings, appends and the digest.
#include <arrow/record_batch.h>
#include <doctest/doctest.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <thread>

#include "test/runtime/input/loading.hpp"

using namespace hh;
using namespace hh::testing;
using namespace std::string_literals;

namespace {

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

const char* sample_data() { return std::getenv("HH_SAMPLE_DATA"); }

}  // namespace

TEST_CASE("character sets") {
  for (const std::string& content : {"\ufeffné,b\né€,1\n"s, utf16(u"\ufeffné,b\r\né€,1\r\n", false),
                                     utf16(u"\ufeffné,b\né€,1", true)}) {
    const Loaded loaded = load(content, {.chunk_size = 1});
    CHECK(loaded.columns == "né:string b:int64");
    CHECK(loaded.text() == "'é€'|1;");
  }
  CHECK(load(utf16(u"\ufeffa\n" + std::u16string(131'068, u'x') + u"😀\n", false))
            .last_row()
            .ends_with("x😀'"));
  CHECK(load("a\n\xe9\n", {.encoding = "latin-1"}).text() == "'é';");
  CHECK(load("a\n\xcc\xee\xf1\xea\xe2\xe0\n", {.encoding = "cp1251"}).text() == "'Москва';");
  CHECK_HAS(refusal("a\n\xcc\xee\xf1\xea\xe2\xe0\n"), "line 2, column 'a'");
  CHECK_HAS(refusal("a\né\n\xe9\n"), "line 3, column 'a': '\\xe9' is not UTF-8");
  CHECK_HAS(refusal("a\n\xe9\n", {.encoding = "utf-8"}), "--encoding");
  CHECK_HAS(refusal("a\n", {.encoding = "klingon"}), "unknown --encoding");
  CHECK_HAS(refusal(utf16(u"\ufeffa\nb\nc", false) + "x"), "line 3: the text is cut short");
}

TEST_CASE("no character set is guessed") {
  const std::string polish = "city,n\n\xa3\xf3\x64\x9f,3\n";
  CHECK_HAS(refusal(polish), "line 2, column 'city'");
  CHECK(load(polish, {.encoding = "windows-1250"}).text() == "'Łódź'|3;");
  const std::string unmarked = utf16(u"a,b\nx,1\n", false);
  for (const std::string& content : {polish, unmarked, "n\xe9\n1\n"s, "{\"a\": \"\xe9\"}"s}) {
    CHECK_HAS(refusal(content), "--encoding");
  }
  CHECK_HAS(refusal(unmarked, {.no_header = true}), "--encoding");
  CHECK(load(unmarked, {.encoding = "utf-16le"}).text() == "'x'|1;");
  CHECK_HAS(refusal(hiding("p,v\n", ",a\n", ",caf\xe9\n")), "line 107, column 'v'");
}

TEST_CASE("an append is matched by name") {
  const Schema table = schema_of({{"Customer ID", "int64"}, {"été", "string"}});
  CHECK(load(" ÉTÉ ,customer_id\n007,1\n", {}, table).text() == "1|'007';");
  CHECK(load("1,x\n", {.no_header = true}, table).text() == "1|'x';");
  CHECK(load("x,1\n", {.no_header = true, .columns = {"été", "CustomerID"}}, table).text() ==
        "1|'x';");
  CHECK_HAS(refusal("été,customer id,more\nx,1,2\n", {}, table),
            "line 1: the table has no column 'more'");
  CHECK_HAS(refusal("été\nx\n", {}, table), "column 'Customer ID' of the table is missing");
  CHECK_HAS(refusal("été,customerid,customer_id\n", {}, table), "two columns match");
  CHECK_HAS(refusal("1,x\n", {}, table), "--no-header");
  CHECK(load("2019,2020\n2019,2020\n", {.all_text = true},
             schema_of({{"2020", "int64"}, {"2019", "int64"}}))
            .text() == "2020|2019;");
  for (const char* content : {"a,a,a_1,\n1,2,3,4\n", "1,x\n2,y\n"}) {
    CHECK(load(content, {}, load(content).schema).text() == load(content).text());
  }

  const TempFolder folder;
  const auto input = Input::open({folder.write("in.csv", "été,customer id\n1,2\n")}, {}, {});
  input->next();
  input->match({table});
  CHECK(load_all(*input).text() == "2|'1';");
}

TEST_CASE("folders and globs") {
  const TempFolder folder;
  folder.write("b.csv", "t;n\ny;2.5\n");
  folder.write("a.csv", "n,t\n1,x");
  folder.write("c/only header.csv", "n,t\n");
  const std::string odd = folder.write("c/[d].csv", "N\tT\n3\tz\n");
  folder.write("_SUCCESS", "");
  folder.write(".hidden/e.csv", "other\n");
  CHECK(load_files({folder.path()}).text() == "1|'x';2.5|'y';3|'z';");
  CHECK(load_files({folder.path() + "/*.csv"}).text() == "1|'x';2.5|'y';");
  CHECK(load_files({odd, odd}).text() == "3|'z';3|'z';");
  CHECK_THROWS_WITH(load_files({folder.path() + "/*.tsv"}), doctest::Contains("there is no file"));
  folder.write("z.csv", "u,v\n1,2\n");
  CHECK_THROWS_WITH(load_files({folder.path()}),
                    doctest::Contains("z.csv' line 1: the header has none of the columns"));
}

TEST_CASE("a column may be missing from some files") {
  const TempFolder folder;
  const std::string old = folder.write("a.csv", "id,gone\n1,2.5\n");
  folder.write("b.csv", "note;ID;day\nnew;2;2024-01-31\n");
  const Loaded loaded = load_files({folder.path()});
  CHECK(loaded.columns == "id:int64 gone:float64 note:string day:date");
  CHECK(loaded.text() == "1|2.5|NULL|NULL;2|NULL|'new'|2024-01-31;");
  CHECK_HAS(loaded.notes, "missing from 1 of the 2 files");
  CHECK(load_files({folder.path()}, {}, loaded.schema).text() == loaded.text());
  CHECK(load_files({folder.path()}, {.escapes = "postgres"}).text() == loaded.text());
  const auto adding = Input::open({folder.path()}, {}, {load_files({old}).schema, true});
  CHECK(load_all(*adding).text() == loaded.text());

  SUBCASE("a value past a file's last column is still an error") {
    folder.write("a.csv", hiding("note,id,\n", ",1,\n", ",1,stray\n"));
    folder.write("b.csv", "id,gone,day\n1,2.5,2024-01-31\n");
    CHECK_THROWS_WITH(load_files({folder.path()}, {}, loaded.schema),
                      doctest::Contains("past the last column"));
  }
  SUBCASE("a column that the sample missed gets its type") {
    folder.write("a.csv", hiding("note,id\n", ",1\n", ",1\n"));
    folder.write("c.csv", hiding("note,id\n", ",1\n", ",1\n"));
    CHECK(load_files({folder.path()}).columns == "note:string id:int64 day:date");
  }
}

TEST_CASE("a pipe is spooled, so that it can be read again") {
  const std::string content = hiding("p,v\n", ",1\n", ",2.5\n");
  std::array<int, 2> ends{};
  REQUIRE(::pipe(ends.data()) == 0);
  const std::jthread writer([&] {
    std::ofstream("/dev/fd/" + std::to_string(ends[1])) << content;
    ::close(ends[1]);
  });
  const int saved = ::dup(STDIN_FILENO);
  std::string path = "/dev/fd/" + std::to_string(ends[0]);
  SUBCASE("by path") {}
  SUBCASE("as stdin") {
    ::dup2(ends[0], STDIN_FILENO);
    path = "-";
  }
  const Loaded loaded = load_files({path});
  ::dup2(saved, STDIN_FILENO);
  ::close(saved);
  ::close(ends[0]);
  CHECK(loaded.restarts == 1);
  CHECK(loaded.row_count() == 10'106);
  CHECK(loaded.digest == load(content).digest);
}

TEST_CASE("a file that changes while it is read is an error") {
  const TempFolder folder;
  const std::string path = folder.write("in.csv", "a\n1\n2\n3\n");
  std::filesystem::last_write_time(path,
                                   std::filesystem::last_write_time(path) - std::chrono::hours(1));
  const auto input = Input::open({path}, {.chunk_size = 2}, {});
  input->next();
  SUBCASE("rewritten") { folder.write("in.csv", "a\n7\n8\n9\n"); }
  SUBCASE("cut") { folder.write("in.csv", "a\n"); }
  SUBCASE("grown") { std::ofstream(path, std::ios::app) << "4\n"; }
  CHECK_THROWS_WITH(input->next(), doctest::Contains("changed while it was being read"));
}

TEST_CASE("seeking repeats the same chunks, and the digest does not notice") {
  const TempFolder folder;
  const Strings paths{folder.write("a.csv", "n\n1\n2\n"), folder.write("b.csv", "n\n3\n4\n")};
  const auto input = Input::open(paths, {.chunk_size = 2}, {});
  const auto rest = [&] {
    std::string seen;
    while (const auto chunk = input->next()) {
      seen += fmt::format("{}:{}", chunk->start.line, chunk->text.view());
    }
    return seen;
  };
  input->next();
  const InputPosition second = input->position();
  CHECK(rest() == "2:2\n1:3\n2:4\n");
  CHECK_THROWS_WITH(input->confirm(), doctest::Contains("before every chunk is reported"));
  input->seek(second);
  CHECK(rest() == "2:2\n1:3\n2:4\n");
  input->seek({});
  CHECK(load_all(*input).digest == load_files({paths[1], paths[0]}).digest);
}

TEST_CASE("the digest follows the bytes and their meaning") {
  const std::string content = hiding("p,v\n", ",1\n", ",2\n");
  const std::string digest = load(content).digest;
  const TempFolder folder;
  CHECK(Input::open({folder.write("other.csv", content)}, {}, {})->digest() == digest);
  CHECK(load(content, {.chunk_size = 77'777}).digest == digest);
  CHECK(load(hiding("p,v\n", ",1\n", ",3\n")).digest != digest);
  CHECK(load(content, {.nulls = {"2"}}).digest != digest);
}

TEST_CASE("the sample covers the whole input") {
  const TempFolder folder;
  std::string content = "n,p\n";
  for (int n = 0; n < 50'000; ++n)
    content += std::to_string(n) + ',' + std::string(200, 'x') + '\n';
  const Strings rows = rows_of(Input::open({folder.write("in.csv", content)}, {}, {})->sample());
  std::array<std::size_t, 10> tenths{};
  for (const std::string& row : rows) ++tenths.at(std::stoi(row) / 5000);
  CHECK(std::ranges::min(tenths) > rows.size() / 12);
  CHECK(rows.back().starts_with("49999|"));
}

TEST_CASE("other formats are refused by name") {
  CHECK_HAS(refusal("\xd0\xcf\x11\xe0"), "old (.xls) or password-protected");
  CHECK_HAS(refusal("\x04\x22\x4d\x18"), "lz4 -dc");
  CHECK(load("ORCID,x\n1,2\n").row_count() == 1);
  CHECK(load("BZh1,x\n1,2\n").row_count() == 1);
  CHECK(load("PAR1,[x]\n1,2\n").row_count() == 1);
  CHECK(load("[id],[x]\n1,2\n").row_count() == 1);
}

TEST_CASE("the start of a binary format is not read as text") {
  for (const std::string& start :
       {"PK\x03\x04"s, "\3757zXZ"s, "BZh91AY&"s, "ORC\0"s, "\x1f\x8b\x08"s, "\x28\xb5\x2f\xfd"s,
        "PAR1\x15\x04"s, "ARROW1\0\0"s, "\xff\xff\xff\xff"s}) {
    CHECK_HAS(refusal(start), "cut short");
  }
}

TEST_CASE("with --add-columns, new columns follow the table's") {
  const Schema table = schema_of({{"a", "int32"}});
  const TempFolder folder;
  for (const char* content : {"new,A\n1.5,2\n", R"({"new": 1.5, "A": 2})"}) {
    const Loaded loaded = load_all(*Input::open({folder.write("in", content)}, {}, {table, true}));
    CHECK(loaded.columns == "a:int32 new:float64");
    CHECK(loaded.text() == "2|1.5;");
    CHECK_HAS(refusal(content, {}, table), "--add-columns");
  }
  const std::string late = folder.write("late", hiding("a,new\n", ",1\n", ",2.5\n"));
  CHECK(load_all(*Input::open({late}, {}, {schema_of({{"a", "string"}}), true})).columns ==
        "a:string new:float64");
}

TEST_CASE("real files need no restart" * doctest::skip(sample_data() == nullptr)) {
  const std::string data = sample_data();
  const Loaded retail = load_files({data + "/online-retail"});
  CHECK(retail.columns ==
        "InvoiceNo:string StockCode:string Description:string Quantity:int64 "
        "InvoiceDate:timestamp UnitPrice:float64 CustomerID:float64 Country:string");
  const Strings rows =
      load_files({data + "/online-retail"}, {.types = {{"CustomerID", "int64"}}}).rows();
  const auto count = [&](const char* part) {
    return std::ranges::count_if(
        rows, [&](const std::string& row) { return row.find(part) != std::string::npos; });
  };
  CHECK(rows.size() == 42'481);
  CHECK(count("|17850|") == 297);
  CHECK(count("|'85123A'|") == 236);
  CHECK(count("|'France'") == 439);

  const Loaded weather = load_files({data + "/misc/weather.csv"});
  CHECK(weather.row_count() == 26'115);
  CHECK_HAS(weather.columns,
            "wind_dir:int64 wind_speed:float64 wind_gust:float64 precip:float64 "
            "pressure:float64 visib:float64 time_hour:timestamptz");
  const Loaded airports = load_files({data + "/misc/airports.csv"});
  CHECK_HAS(airports.text(), ";'0E8'|");
  CHECK_HAS(airports.notes, "--null");
  CHECK(retail.restarts + weather.restarts + airports.restarts == 0);
}
