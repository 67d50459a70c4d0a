#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "hippos/options.hpp"
#include "runtime/net/http/server.hpp"

namespace hh {

// What a mock node does wrong in one response to /v1/scan.
struct ScanFault {
  std::optional<std::size_t> cut_at_byte;
  bool cut_politely = false;  // With HTTP's terminator, as a proxy might.
  std::optional<int> error_at_batch;
  std::optional<int> lose_batch;
  bool lose_count_too = false;
  std::optional<Error> refusal;
  bool is_old = false;  // It gives no place to resume at.
};

// Three nodes that serve a table whose one column counts from 0, in two partitions.
class MockCluster {
 public:
  static constexpr std::int64_t rows = 24;

  MockCluster();
  ClusterAddress address() const;

  std::function<ScanFault(int node)> fault = [](int) { return ScanFault{}; };
  std::vector<std::string> urls;
  std::atomic<int> cuts = 0;
  std::atomic<int> resumed = 0;

 private:
  std::string plan() const;
  void scan(int node, const http::Request& request, http::Response& response);

  std::vector<std::unique_ptr<http::Server>> servers_;
};

}  // namespace hh
