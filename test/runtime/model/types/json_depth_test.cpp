#include "runtime/model/types/json_depth.hpp"

#include <doctest/doctest.h>

namespace hh {

TEST_CASE("depth counts the lists and objects round a value, and none inside a text") {
  for (const char* json : {"[[1], [2], {}]", "[[ [ ] ]]", R"([["[[[", "\"[[[", "\\"], [3]])"})
    CHECK_NOTHROW(check_json_depth(json, "it", 2));
  for (const char* json : {"[[[1]]]", "[[[[]]]]", R"({"\\": [{"a": 1}]})"})
    CHECK_THROWS_WITH(check_json_depth(json, "it", 2), "it nests deeper than the limit of 2");
}

}  // namespace hh
