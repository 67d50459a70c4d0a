#include "runtime/meta/catalog/witnesses.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/meta/catalog/envelope.hpp"
#include "runtime/meta/catalog/zookeeper_layout.hpp"

namespace hh {
namespace {

struct Witness {
  std::uint64_t last_event = 0;
  std::uint64_t directory_revision = 0;
  bool in_touch = false;
  std::set<NodeId> companions;
};
using Witnesses = std::map<NodeId, Witness>;  // With the node that asks.
using IsEnough = std::function<bool(const Witnesses&)>;

Future<Answer<wire::Ping>> ping(const Node& node, Member other) {
  const Instant asked = node.env.clock.now();
  auto answer = co_await node.peers.call<wire::Ping>(
      other, [&](auto out) { encode(node.self.id, out.initAsker()); });
  if (other.id != node.self.id) node.time->note(other.id, answer.get().getWallMs(), asked);
  co_return answer;
}

Witness witness_in(wire::Ping::Reply::Reader in) {
  Witness witness{in.getLastEvent(), in.getDirectoryRevision(), in.getInTouch()};
  for (const auto id : in.getCompanions()) witness.companions.insert(decode_id<NodeId>(id));
  return witness;
}

// Stops as soon as it has enough, so that a frozen node delays nothing.
Future<Witnesses> hear_witnesses(const Node& node, const Ring& ring, const IsEnough& is_enough) {
  Witnesses heard;
  heard[node.self.id] = {node.counters->last_event, node.access->directory()->revision, false,
                         node.contact->companions()};
  std::map<NodeId, Future<Answer<wire::Ping>>> pending;
  for (const Member& member : ring.members) {
    if (member.id != node.self.id) pending.emplace(member.id, ping(node, member));
  }
  while (!pending.empty() && !is_enough(heard)) {
    const Promise<> any;
    for (const auto& each : pending) each.second.on_ready([any] { any.set(); });
    co_await any.future();
    std::erase_if(pending, [&](const auto& each) {
      const auto& [id, answer] = each;
      if (!answer.ready()) return false;
      if (!answer.error()) heard[id] = witness_in(answer.take().get());
      return true;
    });
  }
  co_return heard;
}

std::vector<std::string> silent_members(const Node& node, const Ring& ring,
                                        const Witnesses& heard) {
  std::vector<std::string> names;
  for (const Member& member : ring.members) {
    if (!heard.contains(member.id) && !node.contact->given_up.contains(member.name))
      names.push_back(member.name);
  }
  return names;
}

bool has_all_companions(const Witnesses& heard, NodeId self) {
  std::set<NodeId> seen{self};
  for (std::vector<NodeId> next{self}; !next.empty();) {
    const auto witness = heard.find(next.back());
    next.pop_back();
    if (witness == heard.end() || witness->second.companions.empty()) return false;
    for (const NodeId id : witness->second.companions) {
      if (seen.insert(id).second) next.push_back(id);
    }
  }
  return seen.size() >= least_metadata_copies;
}

}  // namespace

std::vector<Future<Answer<wire::Ping>>> ping_each(const Node& node,
                                                  const std::vector<Member>& others) {
  std::vector<Future<Answer<wire::Ping>>> pings;
  pings.reserve(others.size());
  for (const Member& other : others) pings.push_back(ping(node, other));
  return pings;
}

void answer_ping(const Node& node, wire::Ping::Reader in, wire::Ping::Reply::Builder out) {
  out.setLastEvent(node.counters->last_event);
  out.setCores(node.env.cores);
  out.setFormat(metadata_format);
  out.setTakesJobs(node.counters->takes_jobs != 0);
  out.setWallMs(node.env.clock.wall_ms());
  out.setDirectoryRevision(node.access->directory()->revision);
  out.setInTouch(node.contact->is_in_touch(node.env.clock.now()));
  if (out.getInTouch()) return;
  // Only a node that asks for witnesses gives its id.
  if (const auto asker = decode_id<NodeId>(in.getAsker())) node.contact->note_witnessed(asker);
  const std::set<NodeId> companions = node.contact->companions();
  encode_all(std::vector(companions.begin(), companions.end()),
             out.initCompanions(companions.size()));
}

Future<> read_zookeepers_clock(const Node& node) {
  const Instant asked = node.env.clock.now();
  const std::int64_t wall_ms = co_await node.catalog.zookeeper().wall_ms();
  node.time->note(ClusterClock::zookeeper, wall_ms, asked);
}

Future<> compare_clocks(const Node& node, std::vector<Member> others) {
  const auto pings = ping_each(node, others);
  co_await read_zookeepers_clock(node);
  for (const auto& answer : pings) co_await failure_of(answer);
}

Future<> check_zookeeper_with_witnesses(const Node& node) {
  const ClusterView view = co_await node.membership.refresh();
  const IsEnough is_enough = [&](const Witnesses& heard) {
    return std::ranges::any_of(heard, [](const auto& each) { return each.second.in_touch; }) ||
           silent_members(node, *view.ring, heard).size() < least_metadata_copies ||
           has_all_companions(heard, node.self.id);
  };
  const Witnesses heard = co_await hear_witnesses(node, *view.ring, is_enough);
  const auto cluster = co_await node.catalog.cluster();
  if (!cluster) fail_records_gone();
  for (const auto& [id, witness] : heard) {
    if (witness.last_event <= cluster->last_event &&
        witness.directory_revision <= cluster->directory_revision)
      continue;
    fail(Code::conflict,
         "ZooKeeper lacks changes that {} has, so its data is from an old backup; {}",
         id == node.self.id ? node.self.name : view.ring->member(id).name, recovery_remedy);
  }
  if (is_enough(heard)) co_return;
  fail(
      Code::unavailable,
      "{} waits for {}, which may have commits that ZooKeeper lacks; start all but one of them. If "
      "they refuse, recover ZooKeeper; if they are lost for good, start one node with --without",
      node.self.name, fmt::join(silent_members(node, *view.ring, heard), ", "));
}

Future<> check_permissions_with_witnesses(const Node& node) {
  const auto ring = node.membership.last_known().ring;
  const Instant asked = node.env.clock.now();
  // A majority too: one of two nodes cannot tell that it is the one cut off.
  const IsEnough is_enough = [&](const Witnesses& heard) {
    const std::size_t members = ring->members.size();
    const std::size_t answered = heard.size() - (ring->is_leaving(node.self.id) ? 1 : 0);
    return answered + least_metadata_copies > members && 2 * answered > members;
  };
  if (ring->find(node.self.id) == nullptr) co_return;
  const Witnesses heard = co_await hear_witnesses(node, *ring, is_enough);
  const std::uint64_t own = node.access->directory()->revision;
  const auto knows_no_more = [&](const auto& each) {
    return each.second.directory_revision != 0 && each.second.directory_revision <= own;
  };
  if (is_enough(heard) && std::ranges::all_of(heard, knows_no_more))
    node.contact->confirm_by_peers(asked);
}

}  // namespace hh
