#include "test/simulation/faults.hpp"

#include "runtime/engine/repair/leaving.hpp"

#include <spdlog/spdlog.h>

namespace hh::sim {
namespace {

class Faults {
 public:
  Faults(Cluster& cluster, Clients& clients)
      : cluster_(cluster), clients_(clients), world_(cluster.world) {}

  Future<> run(Instant until) {
    std::vector<Kind> kinds = all_kinds();
    std::erase_if(kinds, [&](const Kind&) { return world_.one_in(2); });
    while (world_.now() < until && !kinds.empty()) {
      co_await world_.sleep(world_.up_to(2500ms));
      if (world_.one_in(4)) backup_ = cluster_.ensemble.records();
      const Kind& kind = world_.pick(kinds);
      spdlog::info("fault: {}", kind.name);
      ++world_.counts[fmt::format("fault: {}", kind.name)];
      kind.inject();
      if (const auto recovery = std::exchange(recovery_, std::nullopt)) co_await *recovery;
    }
    Ensemble& ensemble = cluster_.ensemble;
    ensemble.next_commit = Ensemble::CommitFault::none;
    ensemble.after_next_commit = nullptr;
    for (Machine& machine : cluster_.machines) machine.disk.mend();
    co_await world_.sleep(
        std::chrono::ceil<Span>(std::max(last_ends_, world_.now()) - world_.now()));
  }

 private:
  using Ending = Cluster::Ending;
  struct Kind {
    const char* name;
    Job inject;
  };

  Machine& any_machine() { return world_.pick(cluster_.machines); }
  Machine& decaying() {
    cluster_.has_decayed = true;
    return cluster_.machines.front();
  }
  Ending any_ending() { return world_.one_in(2) ? Ending::killed : Ending::power_cut; }

  Span a_while() {
    const Span span = world_.up_to(world_.one_in(4) ? 12s : 3s);
    last_ends_ = std::max(last_ends_, world_.now() + span);
    return span;
  }

  template <class T>
  void set_for_a_while(T& setting, T value) {
    setting = value;
    world_.after(a_while(), [&setting] { setting = {}; });
  }

  void on_any_node(const std::function<void(NodeRun&)>& work) {
    if (NodeRun* run = any_machine().run) work(*run);
  }

  // The callbacks below can outlive this object, so they do not refer to it.
  void stop_in_mid_write(bool whole_cluster) {
    Machine& machine = any_machine();
    machine.disk.stop_at_change(1 + world_.below(60), [&cluster = cluster_, &machine, whole_cluster,
                                                       ending = any_ending(), span = a_while()] {
      if (!whole_cluster) return cluster.stop(machine, ending, span);
      for (Machine& each : cluster.machines) cluster.stop(each, Ending::power_cut, span);
    });
  }

  void stop_coordinator_at_commit() {
    cluster_.ensemble.after_next_commit = [&cluster = cluster_, ending = any_ending(),
                                           span = a_while()](const std::string& name) {
      for (Machine& machine : cluster.machines) {
        if (machine.name == name) cluster.stop(machine, ending, span);
      }
    };
  }

  void wipe() {
    if (world_.one_in(2)) cluster_.stop(decaying(), Ending::killed, a_while());
    decaying().disk.wipe(data_folder.root);
  }

  void remove_node() {
    const std::string& name = any_machine().name;
    // Until there is a table, nothing keeps the cluster from shrinking too far for one.
    if (name == cluster_.machines.front().name || !clients_.has_table()) return;
    on_any_node([&](NodeRun& run) {
      if (run.serving) begin_leaving(run.core->node(), name).detach("removing a node");
    });
  }

  void lose_zookeeper() {
    if (cluster_.serving().size() < 2) return;
    cluster_.ensemble.after_next_commit = nullptr;
    if (cluster_.has_decayed) clients_.history.push_back({"ZooKeeper's data and a disk are lost"});
    // A backup from before an earlier loss may hold a commit that was since given up.
    const auto backup = std::exchange(backup_, nullptr);
    recovery_ = cluster_.lose_zookeeper(backup && world_.one_in(2) ? *backup : Records{});
  }

  std::vector<Kind> all_kinds() {
    Network& network = cluster_.network;
    Ensemble& ensemble = cluster_.ensemble;
    const auto at_commit = [&](Ensemble::CommitFault fault) -> Job {
      return [&ensemble, fault] { ensemble.next_commit = fault; };
    };
    return {
        {"a node stops", [this] { cluster_.stop(any_machine(), any_ending(), a_while()); }},
        {"a node stops in mid-write", [this] { stop_in_mid_write(false); }},
        {"all power fails in mid-write", [this] { stop_in_mid_write(true); }},
        {"a coordinator stops at its commit", [this] { stop_coordinator_at_commit(); }},
        {"a node freezes",
         [this] { on_any_node([&](NodeRun& run) { run.process.freeze(a_while()); }); }},
        {"an actor crashes",
         [this] { on_any_node([](NodeRun& run) { run.process.crash_an_actor(); }); }},
        {"a publisher dies or freezes", [this] { clients_.upset_a_publisher(); }},
        {"the Nth I/O fails",
         [this] {
           any_machine().disk.fail_calls(1 + world_.below(100), world_.one_in(2) ? 1 : 50);
         }},
        {"a disk is full", [this] { set_for_a_while(any_machine().disk.full, true); }},
        {"a bit flips", [this] { decaying().disk.flip_a_bit(data_folder.tables()); }},
        {"a disk is wiped", [this] { wipe(); }},
        {"messages are lost", [&] { set_for_a_while<std::uint64_t>(network.lose_one_in, 30); }},
        {"messages are slow", [&] { set_for_a_while(network.extra_delay, world_.up_to(500ms)); }},
        {"a node is cut off", [&] { network.isolate(any_machine().name, a_while()); }},
        {"ZooKeeper is down", [&] { ensemble.go_down(a_while()); }},
        {"a session expires",
         [&] { on_any_node([&](NodeRun& run) { ensemble.expire(run.zookeeper.session()); }); }},
        {"a commit's request is lost", at_commit(Ensemble::CommitFault::lose_request)},
        {"a commit's reply is lost", at_commit(Ensemble::CommitFault::lose_reply)},
        {"a commit arrives late", at_commit(Ensemble::CommitFault::arrive_late)},
        {"ZooKeeper's data is lost", [this] { lose_zookeeper(); }},
        {"a node is added", [this] { cluster_.add_machine(); }},
        {"a node is removed", [this] { remove_node(); }},
        {"the table is resharded", [this] { clients_.reshard().detach("resharding"); }},
    };
  }

  Cluster& cluster_;
  Clients& clients_;
  World& world_;
  Instant last_ends_;
  Ensemble::Snapshot backup_;
  std::optional<Future<>> recovery_;
};

}  // namespace

Future<> inject_faults(Cluster& cluster, Clients& clients, Instant until) {
  Faults faults(cluster, clients);
  co_await faults.run(until);
}

}  // namespace hh::sim
