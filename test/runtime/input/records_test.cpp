// Quoting, line ends, dialects and headers.
#include <doctest/doctest.h>

#include <random>

#include "runtime/input/csv/splitter.hpp"
#include "test/runtime/input/loading.hpp"

using namespace hh;
using namespace hh::testing;

namespace {

struct ModelSplit {
  std::vector<std::uint32_t> ends;
  std::size_t records = 0;
  std::size_t whole = 0;
  std::uint64_t lines = 0;
};

// The grammar, a byte at a time.
ModelSplit model_split(std::string_view text, csv::Dialect dialect) {
  enum { record_start, field_start, bare, quoted, closed } state = record_start;
  ModelSplit model;
  for (std::uint32_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const std::string_view rest = text.substr(i);
    if (c == '\n' || (c == '\r' && !rest.starts_with("\r\n") && !rest.starts_with("\r\r\n")))
      ++model.lines;
    if (state == quoted) {
      if (c == '"') state = closed;
    } else if (csv::is_line_end(c)) {
      if (state != record_start) {
        model.ends.push_back(i);
        ++model.records;
      }
      if (rest.find_first_not_of('\r') != std::string_view::npos) model.whole = i + 1;
      state = record_start;
    } else if (c == dialect.delimiter) {
      model.ends.push_back(i);
      state = field_start;
    } else if (c == '"' && dialect.quotes && state != bare) {
      state = quoted;
    } else {
      const bool at_start = state == record_start || state == field_start;
      state = c == ' ' && dialect.padded && at_start ? field_start : bare;
    }
  }
  if (state != record_start) {
    model.ends.push_back(text.size());
    ++model.records;
  }
  return model;
}

void check_every_chunk_size(const std::string& content, const std::string& expected) {
  for (std::size_t size = 1; size <= content.size() + 1; ++size) {
    CAPTURE(size);
    CHECK(load(content, {.chunk_size = size}).text() == expected);
  }
}

}  // namespace

TEST_CASE("the vector and portable splitters both follow the grammar") {
  std::mt19937 random(1);
  for (int round = 0; round < 4000; ++round) {
    const std::string_view alphabet =
        round % 2 == 0 ? ",\"\"\r\n a\xac" : ",,\"\r\n  aaaaaaaaaaaaaaaaaaaaaa";
    std::string content(random() % (round % 100 < 2 ? 9000 : 400) + 64, ' ');
    for (char& c : content) c = alphabet[random() % alphabet.size()];
    const Bytes text = Bytes::copy_of(content).slice(0, content.size() - 64);  // Junk follows.
    const csv::Dialect dialect{',', round % 7 != 0, round % 3 == 0};
    const ModelSplit model = model_split(text.view(), dialect);
    for (const auto with : {csv::Instructions::portable, csv::best_instructions()}) {
      CAPTURE(round);
      const csv::Separators found = csv::split(text.view(), dialect, with);
      REQUIRE(std::ranges::equal(found.ends, model.ends));
      REQUIRE(found.records == model.records);
      REQUIRE(csv::whole_records_size(text.view(), dialect, with) == model.whole);
      REQUIRE(csv::count_line_ends(text.view(), with) == model.lines);
    }
  }
}

TEST_CASE("quoted line ends and bare quotes give the same rows at every chunk size") {
  check_every_chunk_size(
      "n,t\n1,\"a\nb\"\n2,5\" nail\n3,\"x,\"\"y\"\"\r\n4,z\"\n5,\"\"\"\"\n6,\"q\" \n",
      "1|'a\nb';2|'5\" nail';3|'x,\"y\"\r\n4,z';5|'\"';6|'q';");
}

TEST_CASE("any line ends give each row once") {
  check_every_chunk_size("\n\nn,t\r\n1,a\r2,b\r\r\n\n  \n3,\"c\r\r\nd\"\n\r\n4,e\r\n4,e",
                         "1|'a';2|'b';3|'c\r\r\nd';4|'e';4|'e';");
  CHECK(load("a,b\r\n1,2\r\n\x1a").text() == "1|2;");
}

TEST_CASE("random texts survive quoting, at any chunk size") {
  std::mt19937 random(2);
  for (int round = 0; round < 60; ++round) {
    std::string content = "first,second\n";
    std::string expected;
    for (int field = 0; field < 60; ++field) {
      std::string value(random() % 2 == 0 ? random() % 4 : random() % 90, ' ');
      for (char& c : value) c = ",\"\r\n\0 ;xxxx"[random() % 11];
      content += '"';
      for (const char c : value) content += c == '"' ? "\"\"" : std::string(1, c);
      content += field % 2 == 0 ? "\"," : "\"\r\n";
      expected += '\'' + value + (field % 2 == 0 ? "'|" : "';");
    }
    REQUIRE(load(content, {.chunk_size = random() % 300 + 1}).text() == expected);
  }
}

TEST_CASE("an escape after 100,000 plain rows") {
  const Loaded loaded = load("n,t\n" + repeated("1,plain\n", 100'000) + "2,\"a \"\"b\"\"\"\n");
  CHECK(loaded.row_count() == 100'001);
  CHECK(loaded.last_row() == "2|'a \"b\"'");
}

TEST_CASE("malformed rows name their line") {
  CHECK_HAS(refusal("a,b\n1,2\n3,4,5\n6,7\n"), "in.csv' line 3: too many fields, 3 instead of 2");
  CHECK_HAS(refusal("a,b\r\n1,\"x\r\ny\"\r\n\r\n3\r\n"), "line 5: too few fields, 1 instead of 2");
  CHECK_HAS(refusal("a,b,c\n1,2\n3,4,5,6\n"), "line 2: too few");
  CHECK_HAS(refusal("a,b\n1,2\n3,\"open\n4,5\n"),
            "line 3, column 'b': '\"open\\x0a4,5\\x0a' has no closing");
  CHECK_HAS(refusal("a,b\n\"open,2\n"), "line 2, column 'a'");
  CHECK_HAS(refusal("a,b\n1,\"5\" nail\"\n"), "--no-quotes");
  CHECK_HAS(refusal("a,b\n1,2\na,b\n3,4\n"), "line 3: the header is repeated");
  CHECK(load("a\tb\n1\t\"Al\" Y\n", {.no_quotes = true}).text() == "1|'\"Al\" Y';");
  for (const std::size_t size : {1, 5000, 1 << 20}) {
    CHECK_HAS(refusal(hiding("p,a\r\n", ",1\r\n", ",1,2\r\n"), {.chunk_size = size}),
              "line 107: too many");
    CHECK_HAS(refusal(hiding("p,a\r", ",1\r", ",\"1\"2\r"), {.chunk_size = size}),
              "line 107, column 'a'");
  }
}

TEST_CASE("quotes that are escaped with a backslash, as Spark writes them") {
  check_every_chunk_size("n,t\n1,\"24\\\" tv\"\n2,C:\\\\x\n3,\"a,\\\\\"\n4,\"\"\n",
                         R"(1|'24" tv';2|'C:\\x';3|'a,\';4|'';)");
  CHECK(load("n,t\n1,\"24\\\"\"\n").text() == "1|'24\"';");
  CHECK(load("n,t\n1,\"a\\\",b\"\n2,c\n").text() == "1|'a\",b';2|'c';");
  const Loaded late = load(hiding("p,v\n", ",a\n", ",\"5\\\" nail\"\n"));
  CHECK(late.row_count() == 10'106);
  CHECK(rows_of(late.batches.front()->Slice(105, 1)) == Strings{"'x'|'5\" nail'"});
  CHECK_HAS(late.notes, "--escapes");

  const TempFolder folder;
  folder.write("1.csv", "n,t\n1,\"a,\\\\\"\n");
  folder.write("2.csv", "n,t\n2,\"\\\"b\\\"\"\n");
  CHECK(load_files({folder.path()}).text() == R"(1|'a,\';2|'"b"';)");

  CHECK(load("n,t\n1,\"C:\\\"\n2,\"\\\\x\"\n").text() == R"(1|'C:\';2|'\\x';)");
  CHECK(load("n,t\n2,\"\\\\x\"\n", {.escapes = "spark"}).text() == R"(2|'\x';)");
  CHECK_HAS(refusal("n,t\n1,\"a\\\"b\"\n", {.escapes = "none"}), "line 2, column 't'");
  CHECK_HAS(refusal("n,t\n1,\"a\\\"b\"\n2,\"c\"\"d\"\n"), "line 2, column 't'");
  CHECK_HAS(refusal("n,t\n1,\"a\\\"b\"\n2\n"), "line 3: too few");
  CHECK_HAS(refusal("a\n", {.escapes = "c"}), "--escapes must be");
}

TEST_CASE("PostgreSQL's text format") {
  const std::string dump = "1\t\"Al\ta\\nb\t2.5\n2\t\\N\tC:\\\\temp\t\\N\n3\t\t\\\\N\t1\n";
  CHECK_HAS(refusal(dump, {.delimiter = '\t'}), "--escapes postgres");
  CHECK_HAS(refusal("1\t\\N\n2\ta\\tb\n"), "line 2, column 2: \\t may be an escape");
  CHECK(load(dump, {.escapes = "postgres"}).text() ==
        "1|'\"Al'|'a\nb'|2.5;2|NULL|'C:\\temp'|NULL;3|''|'\\N'|1;");
  CHECK(load("1\t\\N\n2\ta\\tb\n", {.escapes = "none"}).text() == R"(1|'\N';2|'a\tb';)");
  CHECK_HAS(load("1\ta\\nb\n").notes, "--escapes postgres");
  CHECK(load("1\tC:\\temp\\data\n\\N\tx\n").text() == R"(1|'C:\temp\data';NULL|'x';)");
}

TEST_CASE("delimiters") {
  for (const std::string content :
       {"a;b\n1;x,y\n", "a\tb\n1\tx,y\n", "a|b\n1|x,y\n", "sep=;\r\na;b\r\n1;x,y\r\n",
        "\ufeffsep=:\na:b\n1:x,y\n", "a, b\n1, \"x,y\"\n", "\"a\";\"b\"\n\"1\";\"x,y\"\n"}) {
    CAPTURE(content);
    const Loaded loaded = load(content);
    CHECK(loaded.columns == "a:int64 b:string");
    CHECK(loaded.text() == "1|'x,y';");
  }
  CHECK_HAS(load("a;b\n1;2\n").notes, "the delimiter is ';'");
  CHECK(load("a,b\n1,x;y;z\n2,p;q;r\n").text() == "1|'x;y;z';2|'p;q;r';");
  CHECK(load("a,b\n1, x\n").text() == "1|' x';");
  CHECK(load("a b\n1 2\n", {.delimiter = ' '}).text() == "1|2;");
  CHECK(load("tags\nx;y\nz\n").text() == "'x;y';'z';");
  CHECK(load("tags\nx;y\nz;w\n").text() == "'x;y';'z;w';");
  CHECK_HAS(refusal("a\n", {.delimiter = '"'}), "--delimiter");
}

TEST_CASE("title lines are skipped, and said so") {
  for (const std::string title : {"Report\n", "Sales report\nMarch 2024\n\n", "Report,,\n,,\n",
                                  "# made by x, y, z, w\n", "Account,123\nDate,2024-01-31\n"}) {
    CAPTURE(title);
    const Loaded loaded = load(title + "a,b,c\n1,x,2\n3,y,4\n");
    CHECK(loaded.columns == "a:int64 b:string c:int64");
    CHECK(loaded.row_count() == 2);
    CHECK_HAS(loaded.notes, "skipped the title");
  }
  CHECK(load("Who,,Sums,,,More\na,b,c,d,e,f\nx,y,1,2,3,4\n").text() == "'x'|'y'|1|2|3|4;");
  CHECK(load("Our staff\nname,city\nAl,Paris\n").text() == "'Al'|'Paris';");
  CHECK(load("x,\"y,z\na,b\n1,2\n", {.skip_lines = 1}).text() == "1|2;");
  CHECK_HAS(refusal("Report\n\na,b\n1,2\n1,2\n1,2\n3\n"), "line 7: too few");
}

TEST_CASE("rows are never skipped as a title") {
  CHECK_HAS(refusal("a,b\n1,2,3\n4,5,6\n7,8,9\n"), "line 2: too many");
  CHECK_HAS(refusal("a,b\nx,y,z\np,q,r\ns,t,u\n"), "line 2: too many");
  CHECK_HAS(refusal("a,b\n1,2\nx,y,z\n3,4,5\n6,7,8\n9,9,9\n"), "line 3: too many");
  CHECK_HAS(refusal("name\nSmith, John\nDoe, Jane\n"), "line 2: too many");
  CHECK_HAS(refusal("1\n2,3\n4,5\n"), "line 2: too many");
  CHECK(load("a,b,c\nx,,\np,q,r\ns,1,2\n").row_count() == 3);
}

TEST_CASE("a summary above the table gets an error with the lines to skip") {
  const std::string content =
      "What,,Sum\r\nIn,,5\r\nOut,,2\r\nLeft,,3\r\n\r\nDay,What,Sum,Left\r\n1,pay,5,5\r\n2,tea,2,"
      "3\r\n";
  CHECK_HAS(refusal(content), "--skip-lines 5 ");
  CHECK(load(content, {.skip_lines = 5}).text() == "1|'pay'|5|5;2|'tea'|2|3;");
}

TEST_CASE("headers") {
  const Loaded repeats = load("a,a,a_1,\n1,2,3,4\n");
  CHECK(repeats.columns == "a:int64 a_2:int64 a_1:int64 column4:int64");
  CHECK_HAS(repeats.notes, "column 2 repeats 'a'");
  CHECK(load("A, a \n1,2\n").columns == "A:int64 a_1:int64");
  CHECK(load(",v\n0,x\n").columns == "column1:int64 v:string");
  CHECK(load("land,2019,2020\nFR,1.5,7\n").columns == "land:string 2019:float64 2020:int64");

  const Loaded bare = load("1,x\n2,y\n");
  CHECK(bare.text() == "1|'x';2|'y';");
  CHECK_HAS(bare.notes, "--header");
  CHECK(load("1,x\n2,y\n", {.header = true}).columns == "1:int64 x:string");
  CHECK(load("x,y\n", {.no_header = true}).text() == "'x'|'y';");
  CHECK(load("a,b\n1,2\n", {.columns = {"p", "q"}}).columns == "p:int64 q:int64");
  CHECK(load("x,y\n", {.no_header = true, .columns = {"p", "q"}}).row_count() == 1);
  CHECK_HAS(refusal("a,b\n1,2\n", {.columns = {"p"}}), "2 columns, but --columns names 1");
}

TEST_CASE("a delimiter at the end of every line adds no column") {
  for (const char* content : {"a,b,\n1,2,\n3,,\n", "a,b\n1,2,\n3,,\n", "a,b,\n1,2\n3,\n"}) {
    CHECK(load(content).text() == "1|2;3|NULL;");
  }
  CHECK(load("1|x|\n2|y|\n").columns == "column1:int64 column2:string");
  CHECK(load("a,b\n1,\n").text() == "1|NULL;");
  CHECK(load("a,\n" + repeated("1,\n", 100) + "2,3\n").last_row() == "2|3");
  CHECK(load(hiding("p,a,\n", ",1,\n", ",1,7\n")).columns == "p:string a:int64 column3:int64");
  CHECK_HAS(refusal(hiding("p,a\n", ",1,\n", ",1,7\n")), "line 107, column 3: too many fields");
}

TEST_CASE("a spreadsheet's unused cells are left out") {
  const std::string content = "id,item,,\r\n1,pen,,\r\n,,,\r\n2,,,\r\n,,,\r\n,,,";
  check_every_chunk_size(content, "1|'pen';2|NULL;");
  CHECK_HAS(load(content).notes, "are left out");
  CHECK(load(content, {}, load(content).schema).row_count() == 2);
  CHECK(load("a,,\n" + repeated("1,,\n", 100) + "2,,3\n").last_row() == "2|NULL|3");
  CHECK(load("a,b\n1,2\n,\n").text() == "1|2;NULL|NULL;");
  CHECK(load("a,b\n,\n1,2\n,\n", {.skip_blank_lines = true}).text() == "1|2;");
}

TEST_CASE("a spreadsheet's extra lines are kept, and noted") {
  const Loaded loaded = load("item,price\n,EUR\npen,2\nink,3\n,\nTotal,5\n");
  CHECK(loaded.row_count() == 5);
  CHECK_HAS(loaded.notes, "looks like a total");
  CHECK_HAS(loaded.notes, "only delimiters");
  CHECK_HAS(loaded.notes, "column 'price': text because of values such as 'EUR'");
  CHECK(load("item,price\npen,2\n").notes == "inferred types: 'item' string, 'price' int64\n");
}

TEST_CASE("no rows") {
  for (const char* content : {"a,b", "a,b\r\n\r\n"}) {
    CHECK(load(content).columns == "a:string b:string");
    CHECK(load(content).row_count() == 0);
  }
  for (const char* content : {"", "\n \n", "\ufeff"}) CHECK_HAS(refusal(content), "is empty");
}

TEST_CASE("in a file with one column, a blank line is a NULL") {
  for (const std::string end : {"\n", "\r\n", "\r", "\r\r\n"}) {
    CAPTURE(end);
    check_every_chunk_size(fmt::format(R"(a{0}{0}x{0}{0}{0}""{0}{0})", end),
                           "NULL;'x';NULL;NULL;'';NULL;");
  }
  check_every_chunk_size("\na\n\"x\n\ny\"\nz", "'x\n\ny';'z';");
  CHECK(load("\n1\n", {.no_header = true}).text() == "NULL;1;");
  CHECK(load("a\n\n\n").text() == "NULL;NULL;");
  CHECK_HAS(load("a\n1\n\n2\n").notes, "--skip-blank-lines");
  CHECK(load("a\n\"x\n\ny\"\nz").notes.find("blank") == std::string::npos);
  CHECK(load("a\n\n1\n\n2\n\n", {.skip_blank_lines = true}).text() == "1;2;");
  CHECK_HAS(refusal("a\n\n1\n\nx\n", {}, schema_of({{"a", "int64"}})), "line 5, column 'a'");
}

TEST_CASE("identical rows are all kept") {
  check_every_chunk_size("a,b\n1,x\n1,x\n1,x", "1|'x';1|'x';1|'x';");
}

TEST_CASE("the table's names settle the delimiter") {
  const Schema table = schema_of({{"a", "string"}, {"b", "string"}});
  CHECK(load("a,b\nx;y;z,w\n1;2;3,4\n", {}, table).text() == "'x;y;z'|'w';'1;2;3'|'4';");
}

TEST_CASE("limits") {
  const std::string huge(64 * mib + 1, 'x');
  CHECK_HAS(refusal("a,b\n1,2\n3," + huge + "\n4,5\n"),
            "line 3: the row is longer than the limit of 64 MiB");
  CHECK_HAS(refusal("a,b\n1,2\n3," + huge + "\n4,5\n", {.chunk_size = max_chunk_bytes}),
            "line 3: the row is longer");
  CHECK_HAS(refusal(huge), "line 1: the row is longer");
  CHECK(load(repeated("c,", 4095) + "c\n" + repeated("1,", 4095) + "1\n").schema.columns.size() ==
        4096);
  CHECK_HAS(refusal(repeated("c,", 4096) + "c\n"), "limit of 4,096");
  CHECK_HAS(refusal(repeated(",", 1'000'000) + "c\n"), "limit of 4,096");
  CHECK_HAS(refusal("a\n", {.chunk_size = 0}), "--chunk-size");
}
