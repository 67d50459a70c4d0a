#include "test/simulation/clients.hpp"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <spdlog/spdlog.h>

#include <fstream>

#include "runtime/net/wire/credentials.hpp"

#include "runtime/engine/change/previews.hpp"
#include "runtime/engine/change/versions.hpp"
#include "runtime/engine/read/plan.hpp"

namespace hh::sim {
namespace {

std::vector<Member> members_up(Cluster& cluster) {
  std::vector<Member> members;
  for (const Machine* machine : cluster.serving()) {
    members.push_back({.name = machine->name, .address = machine->name});
    std::swap(members.back(), cluster.world.pick(members));
  }
  return members;
}

// A fault may make a request fail, but not with the news that the nodes disagree.
bool is_never_right(const Error& error) {
  return error.code() == Code::internal || error.code() == Code::corrupt;
}

}  // namespace

std::string Batches::file(std::uint64_t batch) const {
  std::string path = fmt::format("{}/{}.csv", folder_.path(), batch);
  if (std::filesystem::exists(path)) return path;
  std::ofstream file(path);
  file << "id,a,b\n";
  for (std::uint64_t id = batch * size; id < (batch + 1) * size; ++id) {
    file << fmt::format("{},{},b{}\n", id, batch + id % 2, batch + id % 4 / 2);
  }
  return path;
}

Clients::PublisherRun::PublisherRun(Cluster& cluster, Disk& disk)
    : process(cluster.world, "client", disk),
      sockets(cluster.network, process,
              [](const Member& peer) { return user_greeting(secrets.admin_token, peer.id); }),
      client{cluster.world.system(), process.env, sockets,
             [&cluster] { return members_up(cluster); }},
      actor(make_publisher(client)) {}

Clients::Clients(Cluster& cluster, const Batches& batches)
    : cluster_(cluster),
      world_(cluster.world),
      batches_(batches),
      unused_disk_(world_),
      replicas_(world_.one_in(4) ? 3 : 2),
      has_primary_key_(world_.one_in(3)) {}

Future<std::optional<Error>> Clients::run_publisher(PublishOptions options) {
  PublisherRun& run = runs_.emplace_back(cluster_, unused_disk_);
  run.actor->start({});
  const auto published = run.actor->ask(Publish{std::move(options)});
  const auto error = co_await failure_of(published);
  run.process.kill();
  run.sockets.close_all(true);
  run.actor->stop();
  if (error && is_never_right(*error)) throw Error(*error);
  co_return error;
}

Future<bool> Clients::publish(std::uint64_t batch) {
  PublishOptions options{
      .table = table.full(), .files = {batches_.file(batch)}, .id = std::to_string(batch)};
  if (!has_table()) {
    options.shard_by = {"a", "b"};
    options.buckets = {4};
    options.replicas = replicas_;
    if (has_primary_key_) options.primary_key = {"id", "a"};
  }
  if (world_.one_in(3)) options.slice_size = options.input.chunk_size = 40;
  history.push_back({"tried", batch});
  const auto error = co_await run_publisher(options);
  spdlog::info("batch {}: {}", batch, error ? error->what() : "acknowledged");
  ++world_.counts[error ? fmt::format("publishes failed with `{}`", code_name(error->code()))
                        : "publishes"];
  if (error) co_return false;
  history.push_back({"acknowledged", batch});
  acknowledged_.push_back(batch);
  co_return true;
}

Future<> Clients::keep_publishing(Instant until) {
  while (world_.now() < until) {
    const std::uint64_t batch = next_batch_++;
    co_await publish(batch);
    if (world_.one_in(4)) co_await publish(batch);  // Whether or not it was needed.
    const Span longest = world_.one_in(3) ? 20ms : 4s;
    co_await world_.sleep(world_.up_to(longest));
  }
}

void Clients::upset_a_publisher() {
  if (runs_.empty()) return;
  PublisherRun& run = runs_.back();
  if (world_.one_in(2)) return run.process.freeze(world_.up_to(8s));
  run.process.kill();
  run.sockets.close_all(world_.one_in(2));
}

NodeCore& Clients::any_node() {
  std::vector<Machine*> machines = cluster_.serving();
  if (machines.empty()) fail(Code::unavailable, "no node is up");
  return *world_.pick(machines)->run->core;
}

// As the scan route does, on a node that need not be the one that planned the read.
Future<std::vector<std::int64_t>> Clients::read_part(Commit commit, std::string part) {
  const NodeCore& core = any_node();
  const HistoryRef known = co_await core.node().histories.load(commit.table, commit.version);
  const auto opening = knowing_parts(core.node(), {known, known->readable(commit.version)}, {part});
  const TableVersion version = co_await opening;
  const Schema& schema = version.snapshot->layout->schema;
  const Slice found = Slice::named(part, version);
  ReadTotals totals;
  RowScan scan(core.node(), *core.actors().reader,
               {version, {found}, {{{schema.column("id")}}, {}, schema}}, totals);
  std::vector<std::int64_t> values;
  while (true) {
    const Batch rows = co_await scan.next();
    if (!rows) co_return values;
    for (const auto id : static_cast<const arrow::Int64Array&>(*rows->column(0)))
      values.push_back(*id);
  }
}

Future<std::vector<std::int64_t>> Clients::read_version(const Node& node, TableVersion version) {
  const Snapshot& snapshot = *version.snapshot;
  PlanRequest request;
  if (!snapshot.layout->keys.empty() && world_.one_in(2))
    request.by = snapshot.layout->schema.column(world_.pick(snapshot.layout->keys).column).name;
  std::vector<Future<std::vector<std::int64_t>>> reads;
  for (const Partition& partition :
       plan_read(snapshot, node.membership.last_known(), request).partitions) {
    for (const PlannedSlice& each : partition.parts)
      reads.push_back(read_part(snapshot.commit, each.slice.name()));
  }
  co_await all_of(reads);
  std::vector<std::int64_t> ids;
  for (const auto& read : reads) std::ranges::copy(read.take(), std::back_inserter(ids));
  std::ranges::sort(ids);
  co_return ids;
}

// It must have just the rows that it had when it was current, whatever has been merged since.
Future<> Clients::read_again(const Node& node, TableVersion current) {
  const Commit& head = current.snapshot->commit;
  if (seen_.empty()) co_return;
  const auto [commit, rows] = world_.pick(seen_);
  if (commit.version < std::max(head.oldest, current.history->first()) ||
      commit.version > head.version ||
      current.history->commit(commit.version).transaction != commit.transaction) {
    co_return;
  }
  const TableVersion earlier = as_of(node, current, commit.version);
  const std::vector<std::int64_t> ids = co_await read_version(node, earlier);
  if (ids != rows)
    fail(Code::internal, "version {} has other rows than it had", raw(commit.version));
  if (earlier.snapshot->earlier_files) ++world_.counts["reads of merged versions"];
}

Future<bool> Clients::read() {
  const std::uint64_t number = next_read_++;
  history.push_back({"read begins", number});
  std::vector<std::int64_t> ids;
  try {
    const Node& node = any_node().node();
    const auto opening = open_table(node, table, {});
    const TableVersion opened = co_await opening;
    ids = co_await read_version(node, opened);
    seen_.emplace_back(opened.snapshot->commit, ids);
    co_await read_again(node, opened);
  } catch (const Error& error) {
    if (is_never_right(error)) throw;
    if (!std::string_view(error.what()).starts_with("there is no table")) {
      spdlog::info("read {}: {}", number, error.what());
      ++world_.counts[fmt::format("reads failed with `{}`", code_name(error.code()))];
      co_return false;
    }
  }
  ++world_.counts["reads"];
  history.push_back({"read ends", number, ids});
  co_return true;
}

Future<> Clients::keep_reading(Instant until) {
  while (world_.now() < until) {
    // Right after an acknowledgement is when a stale read would show.
    const std::size_t before = history.size();
    for (int waits = 0;
         waits < 300 && (history.size() == before || history.back()[0] != "acknowledged");
         ++waits) {
      co_await world_.sleep(10ms);
    }
    co_await read();
    co_await world_.sleep(world_.up_to(3s));
  }
}

Future<> Clients::reshard() {
  if (!has_table()) co_return;
  const NodeCore& core = any_node();
  const auto opening = open_table(core.node(), table, {});
  const TableVersion opened = co_await opening;
  const Commit& head = opened.snapshot->commit;
  const LayoutRequest request{{"b", "id"}, {2}, replicas_, ShardingMethod::frequency};
  const auto choosing = choose_new_layout(core.node(), *core.actors().reader, opened, request, {});
  const LayoutChoice choice = co_await choosing;
  const auto resharding = core.actors().coordinator->ask(
      ChangeTable{table, Reshard{std::make_shared<Layout>(choice.layout), head}});
  co_await resharding;
  ++world_.counts["reshards committed"];
}

template <class Request>
Future<> Clients::count_outcome(Request request, const char* what) {
  if (cluster_.serving().empty()) co_return;
  const NodeActors& actors = any_node().actors();
  Inbox<Request>* inbox = nullptr;
  if constexpr (std::is_same_v<Request, VacuumTables>) {
    inbox = actors.upkeep.get();
  } else {
    inbox = actors.coordinator.get();
  }
  const auto done = inbox->ask(std::move(request));
  const auto error = co_await failure_of(done);
  spdlog::info("{}: {}", what, error ? error->what() : "done");
  if (error && is_never_right(*error)) throw Error(*error);
  if (!error) ++world_.counts[what];
}

Future<> Clients::compact() {
  Compaction compaction;
  if (world_.one_in(2)) compaction.sort_by = {"id"};
  return count_outcome(ChangeTable{table, compaction}, "compactions");
}

Future<> Clients::vacuum() {
  return count_outcome(VacuumTables{{.table = table, .retain_s = 0}}, "vacuums");
}

Future<> Clients::reload_a_batch() {
  if (!has_table()) co_return;
  const std::uint64_t batch = world_.pick(acknowledged_);
  PublishOptions options{.table = table.full(), .files = {batches_.file(batch)}};
  if (!has_primary_key_) {
    options.replace_where =
        fmt::format("id between {} and {}", batch * Batches::size, (batch + 1) * Batches::size - 1);
  }
  const auto error = co_await run_publisher(options);
  if (!error) ++world_.counts[has_primary_key_ ? "batches upserted" : "batches reloaded"];
}

Future<> Clients::keep_rewriting(Instant until) {
  while (world_.now() < until) {
    co_await world_.sleep(world_.up_to(3s));
    const std::uint64_t choice = world_.below(3);
    if (choice == 0) co_await compact();
    if (choice == 1) co_await reload_a_batch();
    if (choice == 2) co_await vacuum();
  }
}

void Clients::end() {
  for (PublisherRun& run : runs_) {
    run.process.kill();
    run.sockets.close_all(false);
    run.actor->stop();
  }
}

}  // namespace hh::sim
