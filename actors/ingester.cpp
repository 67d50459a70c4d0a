// Runs the ingests that this node is responsible for, and reports on them.
#include "actors/caf_actor.hpp"
#include "actors/protocols.hpp"
#include "runtime/model/table/codec.hpp"

namespace hh {
namespace {

constexpr Duration assignment_interval{200};

class IngesterState {
 public:
  IngesterState(const Node& node, Brokers& brokers, CoordinatorActor& coordinator)
      : node_(node), brokers_(brokers), coordinator_(coordinator) {}

  Future<> run() {
    while (true) {
      follow_directory();
      co_await node_.env.clock.sleep(assignment_interval);
    }
  }

  Future<std::vector<IngestReport>> handle(LastIngestReports /*request*/) {
    std::vector<IngestReport> reports;
    reports.reserve(runs_.size());
    for (const auto& [key, run] : runs_) reports.push_back(run->last_report());
    co_return reports;
  }

  Future<Packet> handle(Call<wire::ReportIngests> call) {
    follow_directory();
    const std::vector<std::string> projects = decode_texts(call.get().getProjects());
    const auto runs = runs_;
    std::vector<Future<IngestReport>> asked;
    for (const auto& [key, run] : runs) {
      if (std::ranges::count(projects, key.first) > 0) asked.push_back(run->fresh_report());
    }
    co_await all_of(asked);
    co_return call.reply([&](wire::ReportIngests::Reply::Builder out) {
      auto reports = out.initReports(asked.size());
      for (unsigned i = 0; i < reports.size(); ++i) encode(asked[i].take(), reports[i]);
    });
  }

 private:
  using Key = std::pair<std::string, std::string>;  // The project and the ingest.
  using RunRef = std::shared_ptr<IngestRun>;

  static Future<> keep_running(RunRef run) {
    const auto running = run->run();
    co_await failure_of(running);  // It fails only when the process stops its clock.
  }

  void follow_directory() {
    const DirectoryRef directory = node_.access->directory();
    const ClusterView view = node_.membership.last_known();
    const std::tuple seen(directory->revision, view.ring->revision, view.live);
    if (std::exchange(followed_, seen) == seen) return;

    std::map<Key, RunRef> before = std::exchange(runs_, {});
    for (const Project& project : directory->projects.values()) {
      for (const auto& [its_name, ingest] : project.ingests) {
        if (runner_of(view, ingest) != node_.self.id) continue;
        const Key key(project.name, ingest.name);
        if (const auto same = before.find(key);
            same != before.end() && same->second->ingest() == ingest) {
          runs_.insert(before.extract(same));
          continue;
        }
        runs_[key] = std::make_shared<IngestRun>(node_, brokers_, coordinator_, key.first, ingest);
        keep_running(runs_[key]).detach("an ingest");
      }
    }
    for (const auto& [key, run] : before) run->stop();
  }

  const Node& node_;
  Brokers& brokers_;
  CoordinatorActor& coordinator_;
  std::tuple<std::uint64_t, std::uint64_t, std::set<NodeId>> followed_;
  std::map<Key, RunRef> runs_;
};

}  // namespace

std::unique_ptr<Ingester> make_ingester(ActorSystem& system, const Node& node, Brokers& brokers,
                                        CoordinatorActor& coordinator) {
  return CafActor<IngesterState, Ingester>::make(system, [&node, &brokers, &coordinator] {
    return std::make_shared<IngesterState>(node, brokers, coordinator);
  });
}

}  // namespace hh
