// One a node: it starts and restarts the other actors, and keeps the node's membership in
// ZooKeeper.
#include <spdlog/spdlog.h>

#include "actors/caf_actor.hpp"
#include "actors/protocols.hpp"
#include "runtime/meta/catalog/joining.hpp"
#include "runtime/meta/catalog/permissions.hpp"
#include "runtime/meta/catalog/witnesses.hpp"

namespace hh {
namespace {

constexpr Duration membership_interval{1000};
constexpr Duration clocks_interval{10'000};
constexpr std::size_t clocks_a_round = 4;
constexpr Duration restart_pause{100};  // So that an actor that crashes at once does not spin.

class SupervisorState {
 public:
  SupervisorState(const Node& node, Coordination& zookeeper, const NodeActors& actors,
                  GiveUp give_up)
      : node_(node), zookeeper_(zookeeper), actors_(actors), give_up_(std::move(give_up)) {}

  Future<> run() {
    while (true) {
      co_await node_.env.clock.sleep(membership_interval);
      if (!joined_) continue;
      const auto kept = keep_membership();
      const auto error = co_await failure_of(kept);
      if (error && error->code() == Code::conflict && !removed_) co_return give_up_(*error);
      if (removed_) co_return give_up_({Code::cancelled, "this node has left the cluster"});
      if (error) node_.counters->zookeeper_up = 0;
      const std::string trouble = error ? error->what() : "";
      if (trouble != last_trouble_) spdlog::warn("{}", error ? trouble : "ZooKeeper is back");
      last_trouble_ = trouble;
    }
  }

  Future<ClusterId> handle(Join request) {
    if (!std::exchange(started_, true)) {
      supervise("metadata gossiper", *actors_.gossiper);
      supervise("registrar", *actors_.registrar);
    }
    cluster_ = request.known_cluster;
    node_.contact->given_up = {request.without.begin(), request.without.end()};
    // First, or a refused newcomer's folder would keep the identity of its namesake.
    if (const auto ring = co_await zookeeper_.get("/ring")) co_await check_not_running(node_);
    co_await check_zookeeper();
    co_await read_zookeepers_clock(node_);
    const auto saved =
        co_await run_on(node_.env.reading, [&] { return saved_ring(node_.env, node_.folder); });
    if (saved) {
      saved_revision_ = saved->revision;
      node_.membership.learn(*saved);
      co_await node_.membership.refresh();
    }
    co_await note_if_removed();
    if (removed_) {
      fail(Code::cancelled,
           "{} was removed from the cluster; to add it again, empty its data folder",
           node_.self.name);
    }
    const auto opened = actors_.registrar->ask(OpenDirectory{request.admin_token});
    co_await opened;
    co_await node_.membership.join(node_.self);
    co_await node_.membership.refresh();
    co_await keep_ring();
    supervise("part writer", *actors_.writer);
    supervise("segregator", *actors_.segregator);
    supervise("rewriter", *actors_.rewriter);
    supervise("partition reader", *actors_.reader);
    supervise("repairer", *actors_.repairer);
    // A restart would forget its transactions, whose leases and locks would then stand for good.
    actors_.coordinator->start(
        [give_up = give_up_] { give_up({Code::internal, "the coordinator crashed"}); });
    supervise("upkeep actor", *actors_.upkeep);
    if (actors_.ingester) supervise("ingester", *actors_.ingester);
    if (actors_.broker_guard) supervise("broker guard", *actors_.broker_guard);
    follow_clocks().detach("comparing clocks");
    joined_ = true;
    co_return cluster_;
  }

  // It is up even while it waits for witnesses, as they may be waiting for it.
  Future<> handle(Announce /*request*/) {
    const auto kept = keep_membership();
    const auto error = co_await failure_of(kept);
    if (error && (error->code() != Code::unavailable || !announced_session_)) throw Error(*error);
  }

  Future<> handle(ActorCrashed crashed) {
    spdlog::error("the {} crashed; restarting it", crashed.name);
    co_await node_.env.clock.sleep(restart_pause);
    crashed.restart();
    ++node_.counters->actor_restarts;
  }

 private:
  template <class Child>
  static void supervise(Supervisor& supervisor, const std::string& name, Child& child) {
    child.start([&supervisor, name, &child] {
      const Job restart = [&supervisor, name, &child] { supervise(supervisor, name, child); };
      supervisor.ask(ActorCrashed{name, restart}).detach("restarting an actor");
    });
  }
  template <class Child>
  void supervise(const std::string& name, Child& child) {
    supervise(*actors_.supervisor, name, child);
  }

  Future<> follow_clocks() {
    while (true) {
      co_await node_.env.clock.sleep(clocks_interval);
      std::vector<Member> others = node_.membership.last_known().live_nodes();
      while (others.size() > clocks_a_round) {
        std::swap(others[node_.env.random.next() % others.size()], others.back());
        others.pop_back();
      }
      const auto compared = compare_clocks(node_, std::move(others));
      co_await failure_of(compared);
    }
  }

  Future<> check_zookeeper() {
    const TableId any_table;
    const auto newest = co_await node_.histories.newest_here(any_table);
    const Identity identity{node_.self.id, cluster_};
    cluster_ = co_await check_cluster(node_.env, node_.folder, node_.catalog, identity, newest);
  }

  // The file tells whatever starts nodes, such as `hh up`, to start this one no more.
  Future<> note_if_removed() {
    if (!node_.membership.last_known().ring->was_removed(node_.self.id)) co_return;
    removed_ = true;
    co_await run_on(node_.env.writing, [&] {
      write_whole(node_.env, node_.folder, node_.folder.removed(), {});
      node_.env.disk.sync_folder(node_.folder.root);
    });
  }

  // A node with a full disk goes on without, unless recovery could then find no ring on it at all.
  Future<> keep_ring() {
    const auto ring = node_.membership.last_known().ring;
    if (ring->revision == saved_revision_) co_return;
    const auto saved =
        run_on(node_.env.writing, [&] { save_ring(node_.env, node_.folder, *ring); });
    const auto error = co_await failure_of(saved);
    if (!error) saved_revision_ = ring->revision;
    if (saved_revision_ == 0) throw Error(*error);
  }

  Future<> keep_membership() {
    const auto turn = co_await announcing_.acquire();
    if (const std::int64_t session = zookeeper_.session(); session != announced_session_) {
      co_await check_zookeeper();
      co_await node_.membership.announce(node_.self.id);
      announced_session_ = session;
    }
    const ClusterView view = co_await node_.membership.refresh();
    co_await note_if_removed();
    if (const Member* listed = view.ring->find(node_.self.id);
        listed == nullptr || *listed != node_.self) {
      fail(Code::conflict,
           "another process has taken this node's place; was its data folder copied?");
    }
    if (!view.live.contains(node_.self.id)) announced_session_.reset();
    co_await keep_ring();
    co_await refresh_directory(node_);
  }

  const Node& node_;
  Coordination& zookeeper_;
  const NodeActors& actors_;
  const GiveUp give_up_;

  bool started_ = false;
  bool joined_ = false;
  bool removed_ = false;
  ClusterId cluster_;
  std::uint64_t saved_revision_ = 0;
  Semaphore announcing_{1};
  std::optional<std::int64_t> announced_session_;
  std::string last_trouble_;
};

}  // namespace

std::unique_ptr<Supervisor> make_supervisor(ActorSystem& system, const Node& node,
                                            Coordination& zookeeper, const NodeActors& actors,
                                            const GiveUp& give_up) {
  return CafActor<SupervisorState, Supervisor>::make(system, [&node, &zookeeper, &actors, give_up] {
    return std::make_shared<SupervisorState>(node, zookeeper, actors, give_up);
  });
}

}  // namespace hh
