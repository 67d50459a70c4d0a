#include "actors/node_core.hpp"

namespace hh {
namespace {

MemoryBudget memory_budget(const Env& env, const ActorSettings& settings) {
  const std::size_t usual = settings.receive_buffer + std::max(gib, 256 * mib * env.cores);
  return {env.clock, settings.memory != 0 ? settings.memory : usual, settings.receive_buffer};
}

}  // namespace

NodeCore::NodeCore(const NodeHost& host, Member self, DataFolder folder,
                   const ActorSettings& settings)
    : give_up_(host.give_up),
      client_timeout_(std::chrono::seconds(settings.client_timeout_s)),
      membership_(host.zookeeper),
      node_{std::move(self), std::move(folder), host.env, Catalog(host.zookeeper),
            membership_,     host.peers,        *this,    memory_budget(host.env, settings)} {
  ActorSystem& system = host.system;
  actors_.gossiper = make_metadata_gossiper(system, node_);
  actors_.writer = make_part_writer(system, node_, settings.write_buffer);
  actors_.reader = make_partition_reader(system, node_, actors_);
  actors_.segregator = make_segregator(system, node_, *actors_.writer, *actors_.reader);
  actors_.rewriter = make_rewriter(system, node_, *actors_.writer, *actors_.reader);
  actors_.repairer =
      make_repairer(system, node_, *actors_.gossiper, *actors_.reader, settings.repair);
  actors_.registrar = make_registrar(system, node_);
  actors_.coordinator = make_coordinator(system, node_, client_timeout_);
  actors_.upkeep = make_upkeep(system, node_, *actors_.coordinator,
                               std::chrono::seconds(settings.upkeep_interval_s));
  if (host.brokers != nullptr) {
    actors_.ingester = make_ingester(system, node_, *host.brokers, *actors_.coordinator);
    actors_.broker_guard = make_broker_guard(system, node_, *host.brokers);
  }
  actors_.supervisor = make_supervisor(system, node_, host.zookeeper, actors_, give_up_);
}

void NodeCore::take_place_of_namesake(const std::optional<Record>& ring) {
  if (!ring) return;
  for (const Member& member : unseal_ring(ring->data).everyone()) {
    if (member.name == node_.self.name) node_.self.id = member.id;
  }
}

void NodeCore::start() {
  actors_.supervisor->start(
      [give_up = give_up_] { give_up({Code::internal, "the supervisor crashed"}); });
}

Service& NodeCore::service(std::string cluster_secret) {
  return router_.emplace(node_, std::move(cluster_secret), actors_, client_timeout_);
}

void NodeCore::stop() const {
  actors_.supervisor->stop();
  if (actors_.ingester) actors_.ingester->stop();
  if (actors_.broker_guard) actors_.broker_guard->stop();
  actors_.upkeep->stop();
  actors_.coordinator->stop();
  actors_.registrar->stop();
  actors_.repairer->stop();
  actors_.rewriter->stop();
  actors_.segregator->stop();
  actors_.writer->stop();
  actors_.reader->stop();
  actors_.gossiper->stop();
}

Future<HistoryRef> NodeCore::load(TableId table, Version version) {
  return actors_.gossiper->ask(LoadHistory{table, version});
}

Future<std::optional<Commit>> NodeCore::newest_here(TableId table) {
  return actors_.gossiper->ask(NewestCommit{table});
}

Future<> NodeCore::start_at(TableId table, Version version) {
  return actors_.gossiper->ask(StartHistoryAt{table, version});
}

}  // namespace hh
