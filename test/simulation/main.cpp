// Runs real actors on simulated machines, and prints one line of JSON a seed for the checker.
//
//   simulation FIRST_SEED COUNT [BUG]       SPDLOG_LEVEL=info tells what happens
#include <spdlog/cfg/env.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "test/simulation/administrator.hpp"
#include "test/simulation/copies.hpp"
#include "test/simulation/faults.hpp"
#include "test/simulation/settling.hpp"

namespace hh::sim {
namespace {

constexpr Span time_of_faults = 15s;
constexpr Span longest_run = 3600s;

const std::map<std::string_view, Bug> bugs{
    {"no-part-sync", Bug::no_part_sync},
    {"no-part-folder-sync", Bug::no_part_folder_sync},
    {"no-commit-record-sync", Bug::no_commit_record_sync},
    {"no-lease-check", Bug::no_lease_check},
    {"no-zookeeper-sync", Bug::no_zookeeper_sync},
    {"no-confirmation-before-drop", Bug::no_confirmation_before_drop},
    {"no-guard", Bug::no_guard},
    {"input-gathered-twice", Bug::input_gathered_twice}};

class VirtualTime final : public spdlog::custom_flag_formatter {
 public:
  explicit VirtualTime(const World& world) : world_(world), start_(world.now()) {}
  void format(const spdlog::details::log_msg&, const std::tm&, spdlog::memory_buf_t& out) override {
    out.append(
        fmt::format("{:8.3f}", std::chrono::duration<double>(world_.now() - start_).count()));
  }
  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<VirtualTime>(world_);
  }

 private:
  const World& world_;
  const Instant start_;
};

Future<> scenario(Cluster& cluster, Clients& clients, Administrator& administrator,
                  nlohmann::json& report) {
  World& world = cluster.world;
  for (std::uint64_t nodes = 3 + world.below(3); nodes > 0; --nodes) cluster.add_machine();
  co_await world.sleep(world.up_to(1s));
  const Instant until = world.now() + time_of_faults;
  std::vector<Future<>> work{inject_faults(cluster, clients, until), clients.keep_publishing(until),
                             clients.keep_publishing(until), clients.keep_reading(until),
                             keep_counting_copies(cluster, clients.table, until)};
  if (world.one_in(2)) work.push_back(clients.keep_rewriting(until));
  if (world.one_in(2)) work.push_back(administrator.keep_changing(until));
  co_await all_of(work);
  report["end"] = co_await settle(cluster, clients.table);
  administrator.check();
  // An actor's crash that was still to come may fail a try.
  bool works = false;
  for (int tries = 0; tries < 5 && !works; ++tries) {
    const bool published = co_await clients.publish_another();
    const bool read = co_await clients.read();
    works = published && read;
    if (!read && tries == 4) fail(Code::internal, "the table cannot be read");
    if (!works) co_await world.sleep(5s);
  }
  if (!works) fail(Code::internal, "nothing can be published any more");
}

nlohmann::json simulate(ActorSystem& system, const Batches& batches, std::uint64_t seed, Bug bug) {
  World world(system, seed, bug);
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<VirtualTime>('*', world).set_pattern("%* %v");
  spdlog::set_formatter(std::move(formatter));

  Cluster cluster(world);
  Clients clients(cluster, batches);
  Administrator administrator(cluster);
  nlohmann::json report{{"seed", seed}, {"batch_size", Batches::size}};
  try {
    world.after(longest_run, [] { fail(Code::internal, "something hangs"); });
    world.run_until(scenario(cluster, clients, administrator, report));
  } catch (const Error& error) {
    report["error"] = error.what();
  }
  report.update({{"history", clients.history}, {"counts", world.counts}, {"trace", world.trace()}});
  clients.end();
  cluster.end();
  return report;
}

}  // namespace
}  // namespace hh::sim

int main(int argc, char** argv) {
  using namespace hh::sim;
  if (argc < 3 || (argc > 3 && !bugs.contains(argv[3]))) {
    fmt::print(stderr, "usage: simulation FIRST_SEED COUNT [BUG]\n");
    return 2;
  }
  spdlog::set_default_logger(spdlog::stderr_logger_st("simulation"));
  spdlog::set_level(spdlog::level::off);
  spdlog::cfg::load_env_levels();
  hh::keep_freed_memory();

  hh::ActorSystem system(hh::ActorSystem::Scheduling::stepped);
  const Batches batches;
  const std::uint64_t first = std::stoull(argv[1]);
  for (std::uint64_t seed = first; seed < first + std::stoull(argv[2]); ++seed) {
    fmt::print("{}\n",
               simulate(system, batches, seed, argc > 3 ? bugs.at(argv[3]) : Bug::none).dump());
    std::ignore = std::fflush(stdout);
  }
}
