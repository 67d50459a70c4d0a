#include "runtime/meta/catalog/zookeeper_layout.hpp"

#include "runtime/base/checksum.hpp"
#include "runtime/base/text.hpp"
#include "runtime/meta/catalog/envelope.hpp"

namespace hh {

std::string name_path(const TableName& name) {
  return "/names/" + sha256_hex(fold_case(name.full()));
}
std::string head_path(TableId table) { return "/tables/" + table.hex(); }
std::string lease_path(TransactionId transaction) { return "/leases/" + transaction.hex(); }
std::string event_path(std::uint64_t event) { return fmt::format("/events/{:020}", event); }

Bytes seal_cluster(const ClusterRecord& cluster) {
  const auto fill = [&](schema::Cluster::Builder out) {
    encode(cluster.id, out.initId());
    out.setLastEvent(cluster.last_event);
    out.setDirectoryRevision(cluster.directory_revision);
  };
  return seal<schema::Cluster>(fill, cluster.format);
}

Write unless_changed(const ClusterRecord& cluster) {
  return {Write::Kind::set, "/cluster", seal_cluster(cluster), cluster.revision};
}

Bytes seal_head(const TableHead& head) {
  return seal<schema::Head>([&](schema::Head::Builder out) {
    encode_all(head.commits, out.initCommits(head.commits.size()));
    encode(head.locked_by, out.initHeldBy());
  });
}

Bytes seal_name_entry(TableId table) {
  return seal<schema::NameEntry>([&](auto out) { encode(table, out.initTable()); });
}

Future<std::map<std::string, Bytes>> read_children(Coordination& zookeeper, std::string parent) {
  auto paths = co_await zookeeper.children(parent);
  std::vector<Future<std::optional<Record>>> reads;
  reads.reserve(paths.size());
  for (std::string& path : paths) reads.push_back(zookeeper.get(path.insert(0, parent + "/")));
  std::map<std::string, Bytes> children;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (const auto record = co_await reads[i]) children[paths[i]] = record->data;
  }
  co_return children;
}

void fail_records_gone() {
  fail(Code::unavailable, "ZooKeeper no longer has this cluster's records");
}

}  // namespace hh
