#include "runtime/meta/catalog/sources.hpp"

#include <algorithm>

#include "runtime/base/checksum.hpp"
#include "runtime/meta/catalog/envelope.hpp"
#include "runtime/meta/catalog/zookeeper_layout.hpp"

namespace hh {
namespace {

constexpr std::size_t max_sources = 1024;
constexpr Duration silence_of_forgotten_source = std::chrono::days(30);
constexpr Duration silence_of_active_source = std::chrono::minutes(1);
constexpr Duration source_update_timeout = std::chrono::seconds(60);

std::string source_path(const std::string& project, ClusterId cluster) {
  return "/sources/" + sha256_hex(cluster.hex() + fold_case(project));
}

Bytes seal_source(const ReplicationSource& source) {
  return seal<schema::Source>([&](schema::Source::Builder out) {
    out.setProject(source.project);
    encode(source.cluster, out.initCluster());
    out.setFence(source.fence);
    out.setEvent(source.event);
    out.setCurrentMs(source.current_ms);
    out.setHeardMs(source.heard_ms);
    out.setFault(source.fault);
    out.setAccess(source.access);
    out.setMarkEvent(source.mark.event);
    encode(source.mark.transaction, out.initMarkTransaction());
  });
}

ReplicationSource unseal_source(const Bytes& envelope) {
  const auto message = unseal<schema::Source>(envelope);
  const auto in = message.get();
  return {text_of(in.getProject()),
          decode_id<ClusterId>(in.getCluster()),
          in.getFence(),
          in.getEvent(),
          in.getCurrentMs(),
          in.getHeardMs(),
          text_of(in.getFault()),
          text_of(in.getAccess()),
          {in.getMarkEvent(), decode_id<TransactionId>(in.getMarkTransaction())}};
}

// It may be of a project that has been removed, whose name another has taken.
bool has_project(const Node& node, const ReplicationSource& source) {
  const DirectoryRef directory = node.access->directory();
  const Project* found = directory->projects.find(source.project);
  return found != nullptr && found->created_ms <= source.heard_ms;
}

ReplicationSource source_in(const Node& node, const std::optional<Record>& record,
                            const std::string& project, ClusterId cluster) {
  if (record) {
    if (ReplicationSource stored = unseal_source(record->data); has_project(node, stored))
      return stored;
  }
  return {.project = project, .cluster = cluster, .current_ms = node.time->now_ms()};
}

Future<std::vector<ReplicationSource>> read_all_sources(Coordination& zookeeper) {
  co_await zookeeper.sync();
  const auto records = co_await read_children(zookeeper, "/sources");
  std::vector<ReplicationSource> sources;
  sources.reserve(records.size());
  for (const auto& [path, envelope] : records) sources.push_back(unseal_source(envelope));
  co_return sources;
}

Future<std::optional<Write>> room_for_a_source(const Node& node) {
  const auto sources = co_await read_all_sources(node.catalog.zookeeper());
  if (sources.size() < max_sources) co_return std::nullopt;
  const auto& oldest = *std::ranges::min_element(sources, {}, &ReplicationSource::heard_ms);
  if (node.time->now_ms() - oldest.heard_ms < silence_of_forgotten_source.count()) {
    fail(Code::invalid, "the cluster is at its limit of {} replicated projects", max_sources);
  }
  co_return Write{Write::Kind::remove, source_path(oldest.project, oldest.cluster)};
}

}  // namespace

Future<ReplicationSource> read_source(const Node& node, std::string project, ClusterId cluster) {
  co_await node.catalog.zookeeper().sync();
  const auto record = co_await node.catalog.zookeeper().get(source_path(project, cluster));
  co_return source_in(node, record, project, cluster);
}

Future<> update_source(const Node& node, std::string project, ClusterId cluster,
                       std::function<void(ReplicationSource&)> edit) {
  Coordination& zookeeper = node.catalog.zookeeper();
  const std::string path = source_path(project, cluster);
  for (const Instant deadline = node.env.clock.now() + source_update_timeout;
       node.env.clock.now() < deadline;) {
    const auto own = co_await node.catalog.cluster();
    if (!own) fail_records_gone();
    const auto record = co_await zookeeper.get(path);
    ReplicationSource source = source_in(node, record, project, cluster);
    const std::uint64_t fence = source.fence;
    edit(source);
    source.heard_ms =
        std::max(node.time->now_ms(), node.access->directory()->project(project).created_ms);

    std::vector<Write> writes{{Write::Kind::create, path, seal_source(source)}};
    if (record) {
      writes.front().kind = Write::Kind::set;
      writes.front().revision = record->revision;
    } else if (auto removal = co_await room_for_a_source(node)) {
      writes.push_back(std::move(*removal));
    }
    if (source.fence != fence) writes.push_back(unless_changed(*own));
    if (const Applied made = co_await zookeeper.apply(writes); made == Applied::yes) co_return;
    co_await node.env.clock.sleep(Duration(node.env.random.next() % 20));
  }
  fail(Code::busy, "other changes kept coming first");
}

Future<std::vector<SourceStatus>> list_sources(const Node& node) {
  std::vector<ReplicationSource> sources = co_await read_all_sources(node.catalog.zookeeper());
  std::vector<SourceStatus> listed;
  if (sources.empty()) co_return listed;
  const std::vector<Commit> tables = co_await node.catalog.tables();
  std::ranges::sort(sources, {}, &ReplicationSource::project);
  for (ReplicationSource& source : sources) {
    if (!has_project(node, source)) continue;
    bool has_replica = false;
    bool has_promoted = false;
    for (const Commit& table : tables) {
      if (table.origin.cluster != source.cluster || !same_name(table.name.project, source.project))
        continue;
      (table.is_replica() ? has_replica : has_promoted) = true;
    }
    const bool just_heard =
        node.time->now_ms() - source.heard_ms < silence_of_active_source.count();
    listed.push_back({std::move(source), has_replica || (just_heard && !has_promoted)});
  }
  co_return listed;
}

}  // namespace hh
