#include "test/simulation/cluster.hpp"

#include <spdlog/spdlog.h>

#include "runtime/meta/catalog/recovery.hpp"
#include "runtime/net/wire/credentials.hpp"

namespace hh::sim {

NodeRun::NodeRun(World& world, Network& network, Ensemble& ensemble, const std::string& name,
                 Disk& disk)
    : process(world, name, disk),
      zookeeper(ensemble, network, process),
      sockets(network, process,
              [](const Member& peer) { return node_greeting(secrets.cluster_secret, peer.id); }) {}

Cluster::Cluster(World& world) : world(world), network(world), ensemble(world) {
  settings_.write_buffer = world.one_in(3) ? 1 : mib;  // With 1, rows spill.
  settings_.client_timeout_s = 5;
  settings_.repair = {.grace_s = world.one_in(2) ? 1U : 600U,
                      .replaced_grace_s = world.one_in(2) ? 0U : 3U,
                      .scrub_interval_s = 10};
  settings_.upkeep_interval_s = settles_tables ? 1 : 0;
  start_stopped();
}

void Cluster::add_machine() {
  machines.emplace_back(world, fmt::format("node{}", machines.size() + 1));
}

std::vector<Machine*> Cluster::serving() {
  std::vector<Machine*> found;
  for (Machine& machine : machines) {
    if (machine.serving()) found.push_back(&machine);
  }
  return found;
}

NodeRun& Cluster::new_run(Machine& machine) {
  machine.disk.power_on();
  return runs_.emplace_back(world, network, ensemble, machine.name, machine.disk);
}

void Cluster::start_stopped() {
  for (Machine& machine : machines) {
    if (recovering_ || machine.run || machine.removed() || world.now() < machine.off_until)
      continue;
    machine.run = &new_run(machine);
    run_node(machine, *machine.run).detach("starting a node");
  }
  world.after(world.up_to(200ms), [this] { start_stopped(); });
}

Future<> Cluster::run_node(Machine& machine, NodeRun& run) {
  const auto joined = join(machine, run);
  if (const auto error = co_await failure_of(joined)) exit(machine, run, *error);
}

// As NodeProcess::join().
Future<> Cluster::join(Machine& machine, NodeRun& run) {
  const Env& env = run.process.env;
  env.disk.make_folders(data_folder.root);
  const Identity identity = prepare_data_folder(env, data_folder);
  if (!run.process.alive()) co_return;
  const NodeHost host{world.system(), env, run.zookeeper, run.sockets,
                      [this, &machine, &run](const Error& reason) { exit(machine, run, reason); }};
  Member self{identity.node, machine.name, 1, machine.name};
  if (zones_ > 0) self.zone = std::to_string(machine.name.back() % zones_);
  NodeCore& core = run.core.emplace(host, self, data_folder, settings_);
  if (!founded_) co_await found_cluster(env, run.zookeeper);
  founded_ = true;
  if (!identity.cluster) core.take_place_of_namesake(co_await run.zookeeper.get("/ring"));
  if (!run.process.alive()) co_return;
  core.start();
  Supervisor& supervisor = *core.actors().supervisor;
  for (int tries = 1;; ++tries) {
    const auto joined = supervisor.ask(Join{identity.cluster, secrets.admin_token});
    const auto error = co_await failure_of(joined);
    if (!error) break;
    if (error->code() != Code::unavailable || tries == 5) throw Error(*error);
    co_await run.process.sleep(300ms);
  }
  if (!run.process.alive()) co_return;
  run.sockets.serve(core.node().self, core.service(secrets.cluster_secret));
  run.serving = true;
  supervisor.ask(Announce{}).detach("announcing a node");
}

void Cluster::exit(Machine& machine, const NodeRun& run, const Error& reason) {
  if (machine.run != &run) return;
  spdlog::info("{} exits: {}", machine.name, reason.what());
  ++world.counts[fmt::format("exits with `{}`", code_name(reason.code()))];
  stop(machine, Ending::killed, 1s);
  // It was wiped as it ran, and stopped before it noticed. An operator would do as it says.
  if (std::string_view(reason.what()).ends_with("use an empty data folder"))
    machine.disk.wipe(data_folder.root);
  // A machine whose node has left is usually switched off. A failed sync would excuse it.
  if (reason.code() == Code::cancelled && machine.removed() && world.counts["I/O errors"] == 0) {
    machine.disk.lose_unsynced();
    if (!machine.removed())
      world.after(0us, [] { fail(Code::internal, "a node has forgotten that it left"); });
  }
}

void Cluster::stop(Machine& machine, Ending ending, Span off_for) {
  machine.off_until = world.now() + off_for;
  if (ending == Ending::power_cut) machine.disk.lose_unsynced();
  NodeRun* run = std::exchange(machine.run, nullptr);
  if (run == nullptr) return;
  spdlog::info("{} stops", machine.name);
  run->process.kill();
  run->serving = false;
  // Not here, which may be in the middle of the process's own work.
  world.after(0us, [this, run, ending] {
    run->sockets.close_all(ending == Ending::killed);
    if (!run->core) return;
    world.counts["actor restarts"] += run->core->node().counters->actor_restarts.exchange(0);
    world.counts["runs rebuilt"] += run->core->node().counters->rebuilt_runs.exchange(0);
    run->core->stop();
  });
}

Future<> Cluster::lose_zookeeper(Records backup) {
  recovering_ = true;
  std::vector<Machine*> witnesses;
  std::vector<std::string> without;
  for (Machine& machine : machines) {
    stop(machine, world.one_in(2) ? Ending::killed : Ending::power_cut, 0s);
    machine.disk.mend();
    if (machine.disk.has(data_folder.identity()) && !machine.removed()) {
      witnesses.push_back(&machine);
    } else {
      without.push_back(machine.name);
    }
  }
  ensemble.restore(backup);
  network.heal();
  ensemble.go_down(0s);
  for (std::size_t i = 0; i < witnesses.size(); ++i)
    std::swap(witnesses[i], witnesses[world.below(i + 1)]);

  // A node with an old ring can finish without a newer member, which then starts it over.
  RecoveryProgress progress;
  for (std::size_t i = 0; i < witnesses.size() || !progress.done; ++i) {
    if (i > 5 * witnesses.size()) fail(Code::internal, "recovery does not end");
    NodeRun& run = new_run(*witnesses[i % witnesses.size()]);
    const Identity identity = prepare_data_folder(run.process.env, data_folder);
    progress =
        co_await recover_from(run.process.env, data_folder, identity, run.zookeeper, without);
    run.process.kill();
    if (i < witnesses.size()) continue;
    for (const std::string& path : progress.unreadable) run.process.env.disk.remove(path);
    if (!progress.unreadable.empty())
      run.process.env.disk.sync_folder(
          progress.unreadable[0].substr(0, progress.unreadable[0].rfind('/')));
  }
  recovering_ = false;
}

void Cluster::end() {
  for (NodeRun& run : runs_) run.process.kill();
  world.end();
  for (NodeRun& run : runs_) {
    run.sockets.close_all(false);
    if (run.core) run.core->stop();
  }
  world.end();
}

}  // namespace hh::sim
