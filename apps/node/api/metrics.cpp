#include "apps/node/api/metrics.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace hh {
namespace {

template <class Number>
void write_metric(std::string& out, std::string_view name, Number value, std::string_view help) {
  describe_metric(out, name, name.ends_with("_total") ? "counter" : "gauge", help);
  out += fmt::format("{} {}\n", name, value);
}

void write_counters(std::string& out, const Counters& c) {
  const auto add = [&](std::string_view name, const Counters::Count& count, std::string_view help) {
    write_metric(out, name, count.load(), help);
  };
  add("hh_zookeeper_up", c.zookeeper_up, "1 if ZooKeeper answers and lists this node as live.");
  add("hh_commits_total", c.commits, "Commits that this node coordinated.");
  add("hh_failed_commits_total", c.failed_commits, "Commits that it did not acknowledge.");
  add("hh_committed_rows_total", c.committed_rows, "Rows that its commits wrote.");
  add("hh_abandoned_transactions_total", c.abandoned_transactions,
      "Aborted because their client vanished or fell silent.");
  add("hh_open_transactions", c.open_transactions, "Transactions that it is coordinating.");
  add("hh_open_attempts", c.open_attempts, "Attempts that it is writing parts for.");
  add("hh_last_event", c.last_event, "The number of the newest commit that it has stored.");
  add("hh_gossip_rounds_total", c.gossip_rounds, "Rounds of gossip that it began and finished.");
  add("hh_stored_bytes", c.stored_bytes, "Its copies of committed parts.");
  add("hh_lacking_parts", c.lacking_parts, "Parts that it should hold and has yet to fetch.");
  add("hh_running_jobs", c.running_jobs, "Jobs and notebook servers that it is running.");
  add("hh_damaged_copies_total", c.damaged_copies, "Copies here that were found damaged.");
  add("hh_repaired_bytes_total", c.repaired_bytes, "Bytes that repair fetched from other nodes.");
  add("hh_rebuilt_runs_total", c.rebuilt_runs, "Runs and guards gathered from other copies.");
  add("hh_actor_restarts_total", c.actor_restarts, "Actors that crashed and were started again.");
}

void write_process(std::string& out, const DataFolder& folder) {
  std::error_code error;
  if (const auto space = std::filesystem::space(folder.root, error); !error) {
    write_metric(out, "hh_disk_free_bytes", space.available, "Free space for the data folder.");
    write_metric(out, "hh_disk_size_bytes", space.capacity, "The size of its file system.");
  }
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](timeval time) { return time.tv_sec + time.tv_usec / 1e6; };
  write_metric(out, "process_cpu_seconds_total", seconds(usage.ru_utime) + seconds(usage.ru_stime),
               "User and system processor time.");
  std::uint64_t mapped_pages = 0;
  std::uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  write_metric(out, "process_resident_memory_bytes", resident_pages * ::getpagesize(),
               "Resident memory.");
}

}  // namespace

void describe_metric(std::string& out, std::string_view name, std::string_view type,
                     std::string_view help) {
  out += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

void RequestMetrics::add(const std::string& route, const http::Outcome& outcome) {
  const std::lock_guard lock(mutex_);
  Route& totals = routes_[route];
  ++totals.by_code[outcome.error ? code_name(outcome.error->code()) : "ok"];
  ++totals.count;
  totals.seconds += outcome.time.count();
  for (std::size_t i = 0; i < bounds_s.size(); ++i) {
    if (outcome.time.count() <= bounds_s[i]) ++totals.within[i];
  }
}

void RequestMetrics::write(std::string& out) const {
  write_metric(out, "hh_http_running_requests", running.load(),
               "Being answered, this one included.");
  const std::lock_guard lock(mutex_);
  describe_metric(out, "hh_http_requests_total", "counter", "Requests, by how they ended.");
  for (const auto& [route, totals] : routes_) {
    for (const auto& [code, count] : totals.by_code) {
      out += fmt::format("hh_http_requests_total{{route=\"{}\",code=\"{}\"}} {}\n", route, code,
                         count);
    }
  }
  constexpr std::string_view name = "hh_http_request_seconds";
  describe_metric(out, name, "histogram", "From a request's first byte to its answer's last.");
  for (const auto& [route, totals] : routes_) {
    for (std::size_t i = 0; i < bounds_s.size(); ++i) {
      out += fmt::format("{}_bucket{{route=\"{}\",le=\"{}\"}} {}\n", name, route, bounds_s[i],
                         totals.within[i]);
    }
    out += fmt::format("{}_bucket{{route=\"{}\",le=\"+Inf\"}} {}\n", name, route, totals.count);
    out += fmt::format("{}_sum{{route=\"{}\"}} {}\n", name, route, totals.seconds);
    out += fmt::format("{}_count{{route=\"{}\"}} {}\n", name, route, totals.count);
  }
}

std::string node_metrics(const NodeCore& core, const RequestMetrics& requests) {
  const Node& node = core.node();
  const ClusterView view = node.membership.last_known();
  std::string out;
  write_metric(out, "hh_nodes", view.ring->everyone().size(), "Members, with those leaving.");
  write_metric(out, "hh_live_nodes", view.live.size(), "Those that ZooKeeper last listed as live.");
  write_metric(out, "hh_ring_epoch", view.ring->epoch, "Rises when buckets change owners.");
  write_metric(out, "hh_memory_bytes", node.memory.used(), "What requests hold of the budget.");
  write_metric(out, "hh_memory_limit_bytes", node.memory.limit(), "The budget: `memory`.");
  write_metric(out, "hh_receive_buffer_bytes", node.memory.received(),
               "Clients' rows that are arriving or waiting to be parsed.");
  write_metric(out, "hh_clock_skew_seconds", static_cast<double>(node.time->own_skew_ms()) / 1000,
               "How far its clock is ahead of the cluster's time.");
  write_counters(out, *node.counters);
  requests.write(out);
  write_process(out, node.folder);
  return out;
}

}  // namespace hh
