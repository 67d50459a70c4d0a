// --rejects.
#include <doctest/doctest.h>

#include "test/runtime/input/loading.hpp"

using namespace hh;
using namespace hh::testing;

namespace {

struct Sifted {
  Loaded loaded;
  std::string rejects;
};

Sifted sifted(const std::string& content, InputOptions options = {},
              const std::optional<Schema>& table = {}) {
  const TempFolder folder;
  options.rejects = folder.write("rejects", "stale");
  Loaded loaded = load(content, options, table);
  return {std::move(loaded), content_of(options.rejects)};
}

}  // namespace

TEST_CASE("bad rows are set aside, the same at every chunk size") {
  const std::string content =
      "a,b\n1,x\n2\n3,\"two\nlines\",more\n4,\"open\r\n5,\"y\ny\"\nsix,z\n\n7,z\n8,\"x\"y\nnine,"
      "\"open\n10,z";
  for (std::size_t size = 1; size <= content.size(); ++size) {
    CAPTURE(size);
    const auto [loaded, rejects] = sifted(content, {.types = {{"a", "int64"}}, .chunk_size = size});
    CHECK(loaded.text() == "1|'x';5|'y\ny';7|'z';10|'z';");
    CHECK(rejects == "2\n3,\"two\nlines\",more\n4,\"open\nsix,z\n8,\"x\"y\nnine,\"open\n");
    CHECK(loaded.rejected == 6);
    CHECK_HAS(loaded.notes, "line 9, column 'a': 'six' does not fit");
  }
  CHECK_HAS(refusal(content), "--rejects");
}

TEST_CASE("no row is rejected for a wrong guess") {
  for (const char* odd : {",2.5\n", R"(,"5\" nail")"
                                    "\n"}) {
    const auto [loaded, rejects] = sifted(hiding("p,v\n", ",1\n", odd) + "short\n");
    CHECK(loaded.row_count() == 10'106);
    CHECK(rejects == "short\n");
  }
  CHECK(sifted("a,\n" + repeated("1,\n", 100) + "2,3\n").loaded.last_row() == "2|3");
  CHECK(sifted("a,b\n1,2\n").rejects.empty());
}

TEST_CASE("a rejected row decides no type") {
  CHECK(sifted("a,b\n1,2\nx,y,z\n3,4\n5,6\n").loaded.columns == "a:int64 b:int64");
}

TEST_CASE("a row that is read again is rejected once") {
  const TempFolder folder;
  const std::string rejects = folder.path() + "/rejects";
  const auto input = Input::open({folder.write("in.csv", "a,b\n1,2\n3\n4,5\n6\n")},
                                 {.rejects = rejects, .chunk_size = 4}, {});
  while (input->next()) continue;
  SUBCASE("after a seek") { input->seek({}); }
  SUBCASE("after another match") { input->match({schema_of({{"b", "string"}, {"a", "string"}})}); }
  CHECK(load_all(*input).rejected == 2);
  CHECK(content_of(rejects) == "3\n6\n");
}

TEST_CASE("bad JSON rows are set aside") {
  const Schema table = schema_of({{"a", "list<int64>"}, {"b", "int64"}});
  const auto lines =
      sifted("{\"a\": [1\n{\"a\": null, \"b\": 1}\n{\"a\": [2, \"x\"]}\n7\n{\"b\": 2}", {}, table);
  CHECK(lines.loaded.text() == "NULL|1;NULL|2;");
  CHECK(lines.rejects == "{\"a\": [1\n{\"a\": [2, \"x\"]}\n7\n");
  CHECK(sifted("[{\"a\": null,\n \"b\": 0.5}, {\"b\": 1}]", {}, table).rejects ==
        "{\"a\":null,\"b\":0.5}\n");
}

TEST_CASE("the rejects never replace an input") {
  const TempFolder folder;
  const std::string path = folder.write("in.csv", "a,b\n1\n");
  std::filesystem::create_hard_link(path, folder.path() + "/.link");
  for (const std::string& rejects : {path, folder.path() + "/.link"}) {
    CHECK_THROWS_WITH(load_files({folder.path()}, {.rejects = rejects}),
                      doctest::Contains("is also an input"));
  }
  CHECK_THROWS_WITH(load_files({path}, {.rejects = folder.path() + "/no/such"}),
                    doctest::Contains("can be written"));
  CHECK(content_of(path) == "a,b\n1\n");
}
