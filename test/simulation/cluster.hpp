// Machines that run real nodes, and start them again as systemd would.
#pragma once

#include <deque>

#include "actors/node_core.hpp"
#include "test/simulation/disk.hpp"
#include "test/simulation/zookeeper.hpp"

namespace hh::sim {

inline const DataFolder data_folder{"/data"};
inline const NodeSecrets secrets{"secret", "token"};

// One run of hh-actor-node. Its memory stays until the simulation ends.
struct NodeRun {
  NodeRun(World& world, Network& network, Ensemble& ensemble, const std::string& name, Disk& disk);

  Process process;
  Session zookeeper;
  Sockets sockets;
  std::optional<NodeCore> core;
  bool serving = false;
};

struct Machine {
  Machine(World& world, std::string name) : name(std::move(name)), disk(world) {}

  bool serving() const { return run != nullptr && run->serving; }
  bool removed() const { return disk.has(data_folder.removed()); }

  const std::string name;
  SimulatedDisk disk;
  NodeRun* run = nullptr;
  Instant off_until;
};

class Cluster {
 public:
  enum class Ending : std::uint8_t { killed, power_cut };

  explicit Cluster(World& world);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  void add_machine();
  void stop(Machine& machine, Ending ending, Span off_for);
  std::vector<Machine*> serving();
  // With every node stopped, puts ZooKeeper back to `backup` and follows the manual from there.
  Future<> lose_zookeeper(Records backup);
  void end();

  World& world;
  Network network;
  Ensemble ensemble;
  std::deque<Machine> machines;
  bool has_decayed = false;  // The first machine's disk has been damaged or wiped.
  const bool settles_tables = world.one_in(2);

 private:
  NodeRun& new_run(Machine& machine);
  void start_stopped();
  Future<> run_node(Machine& machine, NodeRun& run);
  Future<> join(Machine& machine, NodeRun& run);
  void exit(Machine& machine, const NodeRun& run, const Error& reason);

  const std::uint64_t zones_ = world.one_in(3) ? 2 + world.below(2) : 0;
  ActorSettings settings_;
  std::deque<NodeRun> runs_;
  bool founded_ = false;
  bool recovering_ = false;
};

}  // namespace hh::sim
