#pragma once

#include <map>
#include <optional>

#include "apps/hh/local/daemon.hpp"
#include "apps/hh/local/home_files.hpp"
#include "apps/hh/local/kafka_server.hpp"

namespace hh::cli {

Daemon node_daemon(const std::filesystem::path& home, const std::string& name);

// ZooKeeper, the nodes and perhaps the Kafka broker of one HH_HOME. Holds that folder's lock.
class LocalCluster {
 public:
  static constexpr std::size_t default_nodes = 4;
  static constexpr std::size_t max_nodes = 64;

  explicit LocalCluster(const std::filesystem::path& home);  // The folder must exist.

  // Each returns how many nodes it started or stopped. Starting returns once they have joined.
  std::size_t up(std::optional<std::size_t> node_count, std::optional<std::size_t> zones, bool tls,
                 bool kafka);
  std::size_t down();
  std::size_t start_node(const std::string& name);
  std::size_t stop_node(const std::string& name);
  // Stops everything, rebuilds ZooKeeper's records from the nodes, and starts the cluster again.
  void recover(const std::vector<std::string>& without);
  std::string add_node(std::optional<double> weight);  // Gives its name, once it has joined.

  const LocalLayout& layout() const { return layout_; }

 private:
  bool forget_removed_nodes();
  void require_running() const;
  std::map<std::string, std::size_t> nodes_by_zone() const;
  void add_first_nodes(std::size_t count, std::optional<std::size_t> zones);
  std::size_t index_of(const std::string& name) const;
  std::vector<Daemon> all_nodes() const;
  Daemon zookeeper() const;
  void settle_ports(const std::vector<std::size_t>& nodes);
  bool has_data(const LocalNode& node) const;
  void start_keeper();
  std::size_t start_all_but(const std::vector<std::string>& names);
  std::vector<std::string> node_command(const LocalNode& node,
                                        const std::vector<std::string>& flags) const;
  std::size_t start(const std::vector<std::size_t>& nodes,
                    const std::vector<std::string>& flags = {});
  bool has_joined(const LocalNode& node, const std::vector<std::size_t>& with) const;

  std::filesystem::path home_;
  http::Fd lock_;
  LocalLayout layout_;
  KafkaServer kafka_{home_};
};

}  // namespace hh::cli
