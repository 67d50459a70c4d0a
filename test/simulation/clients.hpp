// Real publishers and readers of one table, and the history of what they were told.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

#include "test/simulation/cluster.hpp"
#include "test/support/scratch_folder.hpp"

namespace hh::sim {

// Files of `size` consecutive ids each, in a temporary folder: publishers read real files.
class Batches {
 public:
  static constexpr std::uint64_t size = 8;

  std::string file(std::uint64_t batch) const;

 private:
  ScratchFolder folder_;
};

class Clients {
 public:
  Clients(Cluster& cluster, const Batches& batches);

  Future<> keep_publishing(Instant until);
  Future<> keep_reading(Instant until);
  Future<> keep_rewriting(Instant until);  // The parts and the history change, but not the rows.
  Future<bool> publish_another() { return publish(next_batch_++); }
  Future<bool> read();
  Future<> reshard();
  void upset_a_publisher();  // Kills or freezes one.
  bool has_table() const { return !acknowledged_.empty(); }
  void end();

  const TableName table = TableName::parse("t");
  nlohmann::json history = nlohmann::json::array();  // test/cluster/checker.py replays it.

 private:
  // One run of `hh publish`.
  struct PublisherRun {
    PublisherRun(Cluster& cluster, Disk& disk);

    Process process;
    Sockets sockets;
    Client client;
    std::unique_ptr<Publisher> actor;
  };

  Future<bool> publish(std::uint64_t batch);
  Future<std::optional<Error>> run_publisher(PublishOptions options);
  Future<> compact();
  Future<> reload_a_batch();
  Future<> vacuum();
  template <class Request>
  Future<> count_outcome(Request request, const char* what);
  Future<std::vector<std::int64_t>> read_part(Commit commit, std::string part);
  Future<std::vector<std::int64_t>> read_version(const Node& node, TableVersion version);
  Future<> read_again(const Node& node, TableVersion current);
  NodeCore& any_node();

  Cluster& cluster_;
  World& world_;
  const Batches& batches_;
  SimulatedDisk unused_disk_;
  const std::uint32_t replicas_;
  const bool has_primary_key_;
  std::deque<PublisherRun> runs_;
  std::uint64_t next_batch_ = 0;
  std::uint64_t next_read_ = 0;
  std::vector<std::uint64_t> acknowledged_;
  std::vector<std::pair<Commit, std::vector<std::int64_t>>> seen_;
};

}  // namespace hh::sim
