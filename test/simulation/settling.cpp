#include "test/simulation/settling.hpp"

#include "runtime/model/ring/placement.hpp"

#include "runtime/engine/read/census.hpp"

namespace hh::sim {
namespace {

constexpr Span patience = 180s;

struct Copies {
  std::set<std::string> wanted;
  std::map<std::string, std::uint32_t> held;

  bool settled() const {
    return std::ranges::equal(wanted, held, {}, {}, [](const auto& copy) { return copy.first; }) &&
           std::ranges::all_of(
               held, [&](const auto& copy) { return copy.second == held.begin()->second; });
  }
};
using Files = std::map<std::string, Copies>;

void add_wanted(Files& files, const Ring& ring, const History& history, const Commit& head) {
  const auto file = [&](const std::string& path) -> Copies& {
    return files[path.substr(data_folder.tables().size())];
  };
  for (const Member& member : ring.members) {
    for (Version version = head.oldest; version <= head.version; version = next(version)) {
      const bool checkpointed = version == head.oldest && version > Version{1};
      file(data_folder.commit(head.table, version)).wanted.insert(member.name);
      file(checkpointed ? data_folder.checkpoint(head.table, version)
                        : data_folder.manifest(head.table, history.commit(version).transaction))
          .wanted.insert(member.name);
    }
  }
  for (const auto& [part, version] : history.parts_needed_by(head)) {
    for (const NodeId node : wanted_nodes(ring, *history.layout(version), *part)) {
      file(data_folder.part(head.table, part->transaction, part->id))
          .wanted.insert(ring.member(node).name);
    }
  }
}

// An aborted transaction's manifest may stay until its node restarts, and the record of an expired
// version until the next vacuum.
bool may_linger(const std::string& path) {
  return path.find("/manifests/") != std::string::npos ||
         path.find("/commits/") != std::string::npos;
}

// Whether the node calls the cluster healthy, as the status route does, and upkeep is done.
Future<bool> survey(Cluster& cluster, const TableName& table, Files& files) {
  std::vector<Machine*> machines = cluster.serving();
  if (machines.empty()) co_return false;
  const NodeCore& core = *cluster.world.pick(machines)->run->core;
  const std::vector<Commit> tables = co_await core.node().catalog.tables();
  const auto counting = take_census(core.node(), {});
  const Census census = co_await counting;
  const Ring& ring = *census.view.ring;
  CopyFaults faults;
  bool sorted = true;
  for (const Commit& head : tables) {
    if (head.name.full() != table.full() || tables.size() > 1)
      fail(Code::internal, "there is another table");
    const HistoryRef history = co_await core.node().histories.load_head(head);
    count_faults(census, *history, head, faults);
    add_wanted(files, ring, *history, head);
    const auto current = history->snapshot(head.version);
    const Seats seats = seats_in(ring, *current->layout);
    sorted = !cluster.settles_tables ||
             plan_merges(*current, head.settings.sort_by, seats, MergeScope::settle).empty();
  }
  for (const Machine* machine : cluster.serving()) {
    for (const auto& [path, checksum] : machine->disk.checksums(data_folder.tables())) {
      if (files.contains(path) || !may_linger(path)) files[path].held[machine->name] = checksum;
    }
  }
  co_return is_healthy(census, faults) &&
      sorted&& std::ranges::all_of(cluster.machines, [](const Machine& machine) {
        return machine.serving() || machine.removed();
      });
}

}  // namespace

Future<nlohmann::json> settle(Cluster& cluster, TableName table) {
  World& world = cluster.world;
  Files files;
  nlohmann::json report;
  for (const Instant deadline = world.now() + patience; world.now() < deadline;) {
    co_await world.sleep(2s);
    files.clear();
    const auto surveyed = survey(cluster, table, files);
    const auto error = co_await failure_of(surveyed);
    const bool healthy = !error && surveyed.take();
    report = {{"healthy", healthy}, {"trouble", error ? error->what() : ""}};
    if (healthy &&
        std::ranges::all_of(files, [](const auto& file) { return file.second.settled(); }))
      break;
  }
  report["files"] = nlohmann::json::object();
  for (const auto& [path, copies] : files)
    report["files"][path] = {{"wanted", copies.wanted}, {"held", copies.held}};
  co_return report;
}

}  // namespace hh::sim
