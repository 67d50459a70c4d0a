// Prometheus's text format, written here because Debian's prometheus-cpp-dev brings a web server
// and a libcurl-dev that conflicts with the others.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>

#include "actors/node_core.hpp"
#include "runtime/net/http/server.hpp"

namespace hh {

constexpr std::string_view metrics_type = "text/plain; version=0.0.4; charset=utf-8";

// The lines that come before a metric's values.
void describe_metric(std::string& out, std::string_view name, std::string_view type,
                     std::string_view help);

// Thread-safe.
class RequestMetrics {
 public:
  // `route` is one of a fixed few, and needs no escaping.
  void add(const std::string& route, const http::Outcome& outcome);
  void write(std::string& out) const;

  std::atomic<std::uint64_t> running = 0;

 private:
  static constexpr std::array bounds_s{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0};
  struct Route {
    std::map<std::string_view, std::uint64_t> by_code;
    std::array<std::uint64_t, bounds_s.size()> within{};
    std::uint64_t count = 0;
    double seconds = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::string, Route> routes_;
};

// Asks no actor, peer or ZooKeeper, so it answers whatever is wrong with them.
std::string node_metrics(const NodeCore& core, const RequestMetrics& requests);

}  // namespace hh
