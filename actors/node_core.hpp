#pragma once

#include "actors/router.hpp"
#include "actors/settings.hpp"

namespace hh {

struct NodeSecrets {
  std::string cluster_secret;
  std::string admin_token;
};

// What a node is given by its process, real or simulated. All of it must outlive the node.
struct NodeHost {
  ActorSystem& system;
  const Env& env;
  Coordination& zookeeper;
  Peers& peers;
  GiveUp give_up;
  Brokers* brokers = nullptr;
};

// A node's actors and what they share. It has no thread or socket of its own.
class NodeCore final : private Histories {
 public:
  NodeCore(const NodeHost& host, Member self, DataFolder folder, const ActorSettings& settings);

  // For an empty folder, before start(): a node whose disk was replaced gets its buckets back.
  void take_place_of_namesake(const std::optional<Record>& ring);
  void start();                                  // The supervisor, which then waits for Join.
  Service& service(std::string cluster_secret);  // Once it has joined.
  void stop() const;

  const Node& node() const { return node_; }
  const NodeActors& actors() const { return actors_; }

 private:
  Future<HistoryRef> load(TableId table, Version version) override;
  Future<std::optional<Commit>> newest_here(TableId table) override;
  Future<> start_at(TableId table, Version version) override;

  const GiveUp give_up_;
  const Duration client_timeout_;
  Membership membership_;
  Node node_;  // It does not change once an actor runs.
  NodeActors actors_;
  std::optional<Router> router_;
};

}  // namespace hh
