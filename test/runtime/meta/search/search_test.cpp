#include "runtime/meta/search/search.hpp"

#include <doctest/doctest.h>

namespace hh {

TEST_CASE("a word is found by any start of it, and in any form") {
  const std::vector<SearchDocument> documents{
      {.name = "p.a",
       .columns = "orderId",
       .descriptions = "shipping organization of a company, Café"},
      {.name = "p.b"}};
  for (const char* words : {"s", "shipp", "shippi", "shipped", "organiz", "ORGANIZATIONS",
                            "companies", "cafe", "orders id", "orderid", "\"ship\" (of)*"}) {
    CAPTURE(words);
    const auto hits = search(documents, words);
    REQUIRE(hits.size() == 1);
    CHECK(hits[0].document == 0);
  }
  for (const char* words : {"hipping", "ship nothing", "ship OR b", "name:a"})
    CHECK(search(documents, words).empty());
  CHECK_THROWS(search(documents, " *\" "));
}

TEST_CASE("a name outranks a column, and the excerpt is a short piece round the match") {
  std::string zeros;
  for (int i = 0; i < 500'000; ++i) zeros += "0 ";
  const auto hits =
      search({{.name = "p.a", .columns = "sales"}, {.name = "p.sales", .data = zeros}}, "sales");
  REQUIRE(hits.size() == 2);
  CHECK(hits[0].excerpt == "p.sales");
  CHECK(hits[1].excerpt == "sales");
  CHECK(search({{.data = zeros + "needle é"}}, "needle").at(0).excerpt.ends_with(" 0 0 needle é"));
  CHECK(search({{.data = zeros}}, "0").at(0).excerpt.size() < 100);
}

}  // namespace hh
