#include "runtime/catalog/zookeeper_layout.hpp"

#include "runtime/base/checksum.hpp"
#include "runtime/base/text.hpp"
#include "runtime/catalog/envelope.hpp"

namespace hh {

std::string name_path(const TableName& name) {
  return "/names/" + sha256_hex(fold_case(name.full()));
}
std::string head_path(TableId table) { return "/tables/" + table.hex(); }
std::string lease_path(TransactionId transaction) { return "/leases/" + transaction.hex(); }
std::string event_path(std::uint64_t event) { return fmt::format("/events/{:020}", event); }

Bytes seal_cluster(ClusterId id, std::uint64_t last_event) {
  return seal<schema::Cluster>([&](schema::Cluster::Builder out) {
    encode(id, out.initId());
    out.setLastEvent(last_event);
  });
}

Bytes seal_head(const Head& head) {
  return seal<schema::Head>([&](schema::Head::Builder out) {
    encode_all(head.commits, out.initCommits(head.commits.size()));
    encode(head.held_by, out.initHeldBy());
  });
}

Bytes seal_name_entry(TableId table) {
  return seal<schema::NameEntry>([&](auto out) { encode(table, out.initTable()); });
}

}  // namespace hh
