#include "runtime/meta/catalog/permissions.hpp"

#include "runtime/meta/catalog/directory_pages.hpp"
#include "runtime/meta/catalog/witnesses.hpp"
#include "runtime/meta/catalog/zookeeper_layout.hpp"

namespace hh {

Future<DirectoryRef> directory_as_of(const Node& node, ClusterRecord cluster) {
  if (node.access->directory()->revision < cluster.directory_revision) {
    Directory directory = co_await fetch_directory(node.catalog, node.access->directory());
    node.access->learn(std::move(directory));
  }
  DirectoryRef directory = node.access->directory();
  if (!directory->recent.empty()) node.time->note_directory(directory->recent.back().time_ms);
  co_return directory;
}

Future<DirectoryRef> read_directory(const Node& node) {
  const std::uint64_t known = node.access->directory()->revision;
  const auto cluster = co_await node.catalog.cluster();
  if (!cluster) fail_records_gone();
  if (cluster->directory_revision < known) {
    fail(Code::conflict,
         "ZooKeeper has older permissions than this node, so its data is from an old backup; {}",
         recovery_remedy);
  }
  co_return co_await directory_as_of(node, *cluster);
}

Future<DirectoryRef> refresh_directory(const Node& node) {
  if (!node.contact->is_in_touch(node.env.clock.now()))
    co_await check_zookeeper_with_witnesses(node);
  const Instant asked = node.env.clock.now();
  DirectoryRef directory = co_await read_directory(node);
  const ClusterView view = co_await node.membership.refresh();
  // While the node waited, ZooKeeper may have been put back to a backup.
  if (node.env.clock.now() >= asked + directory_lease)
    co_await check_zookeeper_with_witnesses(node);
  // Changes are pushed only to the nodes in the ring.
  if (view.ring->find(node.self.id) != nullptr) node.contact->confirm(asked, view.live);
  node.counters->zookeeper_up = view.live.contains(node.self.id) ? 1 : 0;
  co_return directory;
}

Future<> keep_in_touch(const Node& node) {
  if (!node.contact->is_in_touch(node.env.clock.now())) co_await refresh_directory(node);
}

Future<Rights> current_rights(const Node& node, Bearer bearer) {
  co_await keep_in_touch(node);
  co_return last_known_rights(node, bearer);
}

Rights last_known_rights(const Node& node, const Bearer& bearer) {
  if (!node.contact->may_finish_work(node.env.clock.now())) {
    fail(Code::unavailable,
         "{} has been out of touch with ZooKeeper for too long to know who may do this",
         node.self.name);
  }
  return {node.access->directory(), bearer, node.time->now_ms()};
}

std::uint64_t used_bytes(const std::vector<Commit>& tables, std::string_view project) {
  std::uint64_t bytes = 0;
  for (const Commit& table : tables)
    bytes += same_name(table.name.project, project) ? table.kept_bytes : 0;
  return bytes;
}

Future<> check_quota(const Node& node, DirectoryRef directory, std::string project,
                     std::uint64_t bytes) {
  const Project* found = directory->projects.find(project);
  if (bytes == 0 || found == nullptr) co_return;
  const std::optional<std::uint64_t> quota = found->quota_bytes;
  if (!quota) co_return;
  const std::vector<Commit> tables = co_await node.catalog.tables(true);
  const std::uint64_t used = used_bytes(tables, project);
  if (used + bytes <= *quota) co_return;
  fail(Code::forbidden,
       "project {} uses {} of its quota of {}, which leaves no room for {} more; nothing was "
       "committed. "
       "Earlier versions and dropped tables count until `hh vacuum --retain 0`, and an "
       "administrator can raise the quota",
       in_quotes(project), format_size(used), format_size(*quota), format_size(bytes));
}

void audit_if_refused(const Node& node, const Error& error, const Bearer& bearer,
                      std::string action, std::string project) {
  if (error.code() != Code::forbidden && error.code() != Code::unauthenticated) return;
  node.access->note_refusal(bearer, {.time_ms = node.time->now_ms(),
                                     .node = node.self.name,
                                     .project = std::move(project),
                                     .action = std::move(action),
                                     .detail = error.what()});
}

}  // namespace hh
