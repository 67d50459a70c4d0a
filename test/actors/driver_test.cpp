#include "hippos/driver.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "runtime/net/http/server.hpp"

namespace hh {

TEST_CASE("a driver goes on in the project of its first table, while names keep their meaning") {
  std::vector<std::string> asked;
  const http::Server node(
      "127.0.0.1", 0, [&](const http::Request& request, http::Response& response) {
        asked.push_back(fmt::format("{} in {}",
                                    request.path.back() == "plan" ? request.path.at(2) : "cluster",
                                    request.header("x-hh-project")));
        if (request.path.back() != "plan") throw Error(Code::forbidden, "no");
        response.send(200, http::json_type,
                      R"({"table": "sales.a", "table_id": "", "version": 1, "parts_total": 0,
        "urls": {}, "columns": [], "partitions": [], "acting_project": "ml"})");
      });
  Driver driver({{fmt::format("http://127.0.0.1:{}", node.port())}, "token"});
  driver.scan({.table = "sales.a"});
  driver.scan({.table = "b"});
  CHECK_THROWS_WITH(driver.publish({.table = "sales.c"}).get(), "no");
  CHECK(asked == std::vector<std::string>{"sales.a in ", "default.b in ml", "cluster in ml"});
}

}  // namespace hh
