#include "runtime/model/table/table_name.hpp"

#include <doctest/doctest.h>

namespace hh {

TEST_CASE("names that look the same are cleaned to the same") {
  for (const char* name : {"net sales", " net sales ", "net   sales", "net\u00a0sales\u3000",
                           "\ufeffnet sa\u200bles", "net \u2060 sales\u2800", "net sales\u0085"}) {
    CAPTURE(name);
    CHECK(clean_name(name) == "net sales");
  }
  CHECK(clean_name("cafe\u0301") == "caf\u00e9");
  CHECK(clean_name(" \u200b ").empty());
}

TEST_CASE("cleaning keeps case and letters, and leaves what must be refused") {
  for (const char* name : {"Sales", "\u58f2\u4e0a", "x\u00b2", "a\tb", "\xff "})
    CHECK(clean_name(name) == name);
}

}  // namespace hh
