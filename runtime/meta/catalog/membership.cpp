#include "runtime/meta/catalog/membership.hpp"
#include "runtime/base/stir.hpp"
#include "runtime/meta/catalog/upgrade.hpp"

#include "runtime/meta/catalog/envelope.hpp"
#include "runtime/meta/catalog/records.hpp"
#include "runtime/meta/catalog/zookeeper_layout.hpp"

namespace hh {
namespace {

// Each lost race means that another node has joined or left, so this is ample for any cluster.
constexpr int max_join_races = 10000;

}  // namespace

std::vector<Member> ClusterView::live_nodes() const {
  std::vector<Member> nodes = ring->everyone();
  std::erase_if(nodes, [&](const Member& node) { return !live.contains(node.id); });
  return nodes;
}

std::vector<Member> ClusterView::live_members() const {
  std::vector<Member> members = live_nodes();
  std::erase_if(members, [&](const Member& node) { return ring->is_leaving(node.id); });
  return members;
}

NodeId ClusterView::responsible_for(std::uint64_t work) const {
  const std::vector<Member> members = live_members();
  const auto best = std::ranges::max_element(
      members, {}, [&](const Member& member) { return stir(member.id.low ^ work); });
  return best == members.end() ? NodeId{} : best->id;
}

Future<> Membership::join(Member self) {
  if (!self.zone.empty()) co_await require_upgraded_nodes("a node with a zone");
  co_await change([&](const Ring& ring) { return ring.with(self); });
}

Future<> Membership::change(std::function<Ring(const Ring&)> edit) {
  co_await zookeeper_.sync();
  for (int race = 0; race < max_join_races; ++race) {
    const auto record = co_await zookeeper_.get("/ring");
    const Ring before = record ? unseal_ring(record->data) : Ring{};
    Ring after = edit(before);
    if (after == before) co_return;
    ++after.revision;
    const std::vector<Write> writes{{record ? Write::Kind::set : Write::Kind::create, "/ring",
                                     seal(after), record ? record->revision : Write::any_revision}};
    if (const Applied made = co_await zookeeper_.apply(writes); made == Applied::yes) co_return;
  }
  fail(Code::busy, "the ring kept changing while this node tried to change it");
}

Future<> Membership::announce(NodeId self) {
  // A record left by this node's killed process would vanish with that process's session.
  std::vector<Write> writes{{Write::Kind::remove, "/live/" + self.hex()}};
  co_await zookeeper_.apply(writes);
  writes.front().kind = Write::Kind::create_ephemeral;
  writes.front().data = Bytes::copy_of(HH_VERSION);  // 0.1.0 left it empty.
  if (const Applied made = co_await zookeeper_.apply(writes); made != Applied::yes) {
    fail(Code::conflict, "another process runs as this node; was its data folder copied?");
  }
}

Future<> Membership::require_upgraded_nodes(std::string what) {
  const auto live = co_await read_children(zookeeper_, "/live");
  for (const auto& [path, version] : live) {
    if (!version.empty()) continue;
    const auto ring = last_known().ring;
    const Member* old = ring->find(NodeId::parse(path.substr(path.rfind('/') + 1)));
    throw awaits_upgrade(what, old != nullptr ? old->name : "one");
  }
}

Future<ClusterView> Membership::refresh() {
  const std::uint64_t known = last_known().ring->revision;
  const auto synced = zookeeper_.sync();
  const auto listed = zookeeper_.children("/live");
  const auto read = zookeeper_.get("/ring");
  co_await synced;
  const auto live = co_await listed;
  const auto record = co_await read;
  if (!record) fail_records_gone();

  const auto message = unseal<schema::Ring>(record->data);
  const std::uint64_t revision = message.get().getRevision();
  if (revision < known) {
    fail(Code::conflict,
         "ZooKeeper's ring is older than this node's, so its data is from an old backup; {}",
         recovery_remedy);
  }
  if (revision > known) learn(decode(message.get()));
  const std::lock_guard lock(mutex_);
  view_.live.clear();
  for (const std::string& name : live) {
    if (const NodeId id = NodeId::parse(name); view_.ring->find(id)) view_.live.insert(id);
  }
  co_return view_;
}

void Membership::learn(Ring ring) {
  const std::lock_guard lock(mutex_);
  if (ring.revision > view_.ring->revision) view_.ring = std::make_shared<Ring>(std::move(ring));
}

ClusterView Membership::last_known() const {
  const std::lock_guard lock(mutex_);
  return view_;
}

}  // namespace hh
