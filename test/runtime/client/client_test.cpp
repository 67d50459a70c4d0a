#include <arrow/array/array_primitive.h>
#include <doctest/doctest.h>

#include <cstdlib>
#include <fstream>
#include <numeric>

#include "runtime/client/local_home.hpp"
#include "runtime/client/table_scan.hpp"
#include "test/runtime/client/mock_cluster.hpp"
#include "test/support/scratch_folder.hpp"

namespace hh {
namespace {

using Values = std::vector<std::int64_t>;

Values first_values(std::size_t count = MockCluster::rows) {
  Values values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

struct Outcome {
  Values values;
  ScanStats stats;
  std::optional<Error> error;

  bool complete() const { return !error && values == first_values(); }
  bool failed_with(Code code, std::string_view words) const {
    return error && error->code() == code &&
           std::string_view(error->what()).find(words) != std::string_view::npos;
  }
};

Outcome scan_all(const MockCluster& cluster, const ScanOptions& options = {.table = "t"},
                 const ScanTuning& tuning = {}) {
  Outcome outcome;
  try {
    TableScan scan(cluster.address(), options, tuning);
    for (auto batch : scan) {
      if (!batch.ok()) throw error_of(batch.status());
      const auto& column = static_cast<const arrow::Int64Array&>(*(*batch)->column(0));
      for (const auto value : column) outcome.values.push_back(value.value_or(-1));
    }
    outcome.stats = scan.stats();
  } catch (const Error& error) {
    outcome.error = error;
  }
  return outcome;
}

TEST_CASE("rows come in the plan's order from the preferred nodes") {
  const MockCluster cluster;
  for (const ScanTuning& tuning :
       {ScanTuning{}, ScanTuning{.streams = 2, .run_bytes = 1, .run_buffer_bytes = 1}}) {
    const auto outcome = scan_all(cluster, {.table = "t"}, tuning);
    CHECK(outcome.complete());
    CHECK(outcome.stats.rows == MockCluster::rows);
    CHECK(outcome.stats.parts_read == 5);
    CHECK(outcome.stats.nodes == std::set<std::string>{"node0", "node1"});
  }
}

TEST_CASE("a stream cut at any byte is resumed with no row lost or repeated") {
  MockCluster cluster;
  for (std::size_t byte = 0;; ++byte) {
    CAPTURE(byte);
    // The second node fails too, so the third resumes a stream that was itself resumed.
    cluster.fault = [&](int node) {
      return node == 2 ? ScanFault{} : ScanFault{.cut_at_byte = byte, .cut_politely = node == 1};
    };
    cluster.cuts = 0;
    REQUIRE(scan_all(cluster).complete());
    if (cluster.cuts == 0) break;
  }
  CHECK(cluster.resumed > 1000);
}

TEST_CASE("a limit is exact, also across failures") {
  MockCluster cluster;
  for (const int batch : {0, 1, 2, 99}) {
    cluster.fault = [&](int node) { return ScanFault{.error_at_batch = node == 2 ? 99 : batch}; };
    for (std::size_t limit = 0; limit <= MockCluster::rows + 1; ++limit) {
      const auto outcome = scan_all(cluster, {.table = "t", .limit = limit});
      CHECK(!outcome.error);
      CHECK(outcome.values == first_values(std::min<std::size_t>(limit, MockCluster::rows)));
    }
  }
}

TEST_CASE("nodes are asked again while they make progress") {
  MockCluster cluster;
  cluster.fault = [](int node) { return ScanFault{.error_at_batch = node == 0 ? 1 : 0}; };
  CHECK(scan_all(cluster).complete());
}

TEST_CASE("when nothing can serve a part, the node's message says what is missing") {
  MockCluster cluster;
  cluster.fault = [](int node) {
    return node == 1 ? ScanFault{.error_at_batch = 0} : ScanFault{.cut_at_byte = 0};
  };
  CHECK(scan_all(cluster).failed_with(Code::unavailable, "cell (3,5) is lost"));
  cluster.fault = [](int) { return ScanFault{.cut_at_byte = 0, .cut_politely = true}; };
  CHECK(scan_all(cluster).failed_with(Code::unavailable, "before its end marker"));
}

TEST_CASE("the rows of a node that cannot resume are not used") {
  MockCluster cluster;
  cluster.fault = [](int) { return ScanFault{.is_old = true}; };
  const auto outcome = scan_all(cluster);
  CHECK(outcome.failed_with(Code::unavailable, "upgrade the nodes first"));
  CHECK(outcome.values.empty());
}

TEST_CASE("missing rows are noticed") {
  MockCluster cluster;
  cluster.fault = [](int) { return ScanFault{.lose_batch = 1}; };
  CHECK(scan_all(cluster).failed_with(Code::corrupt, "says that it sent 12 rows"));
  cluster.fault = [](int) { return ScanFault{.lose_batch = 1, .lose_count_too = true}; };
  CHECK(scan_all(cluster).failed_with(Code::corrupt, "should hold 24 rows"));
}

TEST_CASE("a refusal is final, but busy nodes are waited for") {
  MockCluster cluster;
  CHECK(scan_all(cluster, {.table = "u"}).failed_with(Code::not_found, "no table default.u"));
  cluster.fault = [](int node) {
    return node == 0 ? ScanFault{.refusal = Error(Code::forbidden, "not yours")} : ScanFault{};
  };
  CHECK(scan_all(cluster).failed_with(Code::forbidden, "not yours"));

  std::atomic<int> requests = 0;
  cluster.fault = [&](int) {
    return ++requests <= 6 ? ScanFault{.refusal = Error(Code::busy, "later")} : ScanFault{};
  };
  CHECK(scan_all(cluster, {.table = "t"}, {.streams = 1}).complete());
}

TEST_CASE("planning and reading pass over a frozen node") {
  MockCluster cluster;
  const auto frozen = http::listen_on({"127.0.0.1", 0});
  cluster.urls[0] = http::Endpoint{"127.0.0.1", http::local_port(frozen)}.url();
  const auto outcome =
      scan_all(cluster, {.table = "t"},
               {.patience = {.quiet = http::Millis(50), .probe = http::Millis(500)}});
  CHECK(outcome.complete());
  CHECK(!outcome.stats.nodes.contains("node0"));
}

TEST_CASE("a scan closed early does not look complete") {
  const MockCluster cluster;
  TableScan scan(cluster.address(), {.table = "t"}, {.run_buffer_bytes = 1});
  CHECK(scan.Next().ok());
  CHECK(scan.Close().ok());
  CHECK(error_of(scan.Next().status()).code() == Code::cancelled);
}

TEST_CASE("the local token goes only to the local cluster") {
  const ScratchFolder scratch;
  const std::string& home = scratch.path();
  setenv("HH_HOME", home.c_str(), 1);
  for (const auto* name : {"HH_URL", "HH_TOKEN", "HH_PROJECT"}) unsetenv(name);
  CHECK_THROWS_AS(ClusterAddress::from_environment(), Error);

  std::ofstream(home + "/cluster.json") << R"({"urls": ["http://a:1", "http://a:2"]})";
  std::ofstream(home + "/token") << "local\n";
  CHECK(ClusterAddress::from_environment().urls.size() == 2);
  setenv("HH_URL", " http://a:2/ ", 1);
  CHECK(ClusterAddress::from_environment().urls == std::vector<std::string>{"http://a:2"});
  CHECK(ClusterAddress::from_environment().token == "local");
  setenv("HH_URL", "http://a:2,http://b:2", 1);
  CHECK_THROWS_AS(ClusterAddress::from_environment(), Error);
  setenv("HH_TOKEN", "given", 1);
  CHECK(ClusterAddress::from_environment().token == "given");

  unsetenv("HH_HOME");
  setenv("XDG_DATA_HOME", "/data", 1);
  CHECK(local_home() == "/data/hungry-hippos");
}

}  // namespace
}  // namespace hh
