// Stored parts sit where these functions say, so a change to any number here moves data.
#include "runtime/model/ring/placement.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <tuple>

#include "runtime/base/error.hpp"
#include "runtime/base/stir.hpp"

namespace hh {
namespace {

// log2(1 + i/256) with 32 binary places: each squaring yields one place.
constexpr auto log2_steps = [] {
  std::array<std::uint64_t, 257> steps{};
  for (std::uint64_t i = 0; i < 256; ++i) {
    std::uint64_t x = (256 + i) << 23;  // 31 binary places.
    for (int place = 0; place < 32; ++place) {
      x = x * x >> 31;
      steps[i] = steps[i] << 1 | x >> 32;
      x >>= x >> 32;
    }
  }
  steps[256] = std::uint64_t{1} << 32;
  return steps;
}();

// -log2(draw / 2^64) with 32 binary places. In integers, since the last bit of std::log differs
// between C libraries, and two nodes that disagreed would pass a part back and forth for ever.
std::uint64_t negative_log2(std::uint64_t draw) {
  const int zeros = std::countl_zero(draw | 1);
  const std::uint64_t fraction = (draw | 1) << zeros << 1;
  const std::uint64_t step = fraction >> 56;
  const std::uint64_t within = fraction << 8 >> 32;
  const std::uint64_t rise = log2_steps[step + 1] - log2_steps[step];
  return (static_cast<std::uint64_t>(zeros + 1) << 32) - log2_steps[step] - (rise * within >> 32);
}

std::uint64_t seed_of(const Box& box, PartId part) {
  if (box.cell.empty() || !box.grid.empty()) return stir(stir(part.high) ^ part.low);
  std::uint64_t seed = 0;
  for (const Bucket bucket : box.cell) seed = stir(seed ^ raw(bucket));
  return seed;
}

bool is_allowed(NodeId id, const std::set<NodeId>* live) {
  return live == nullptr || live->contains(id);
}

// Fills `nodes` up to `count`. Each member draws an exponential waiting time at a rate of its
// weight, and the earliest win. IEEE 754 fixes the result of the one division.
void add_by_rendezvous(const Ring& ring, std::uint64_t seed, const std::set<NodeId>* live,
                       std::size_t count, std::vector<NodeId>& nodes) {
  if (nodes.size() >= count) return;
  std::vector<std::tuple<double, std::uint64_t, NodeId>> draws;
  draws.reserve(ring.members.size());
  for (const Member& member : ring.members) {
    if (std::ranges::find(nodes, member.id) != nodes.end() || !is_allowed(member.id, live))
      continue;
    const std::uint64_t draw = stir(stir(seed ^ member.id.high) ^ member.id.low);
    draws.emplace_back(static_cast<double>(negative_log2(draw)) / member.weight, ~draw, member.id);
  }
  const auto end =
      draws.begin() + static_cast<std::ptrdiff_t>(std::min(count - nodes.size(), draws.size()));
  std::partial_sort(draws.begin(), end, draws.end());
  for (auto draw = draws.begin(); draw != end; ++draw) nodes.push_back(std::get<NodeId>(*draw));
}

bool has_zones(const Ring& ring) {
  return std::ranges::any_of(
      ring.members, [&](const Member& member) { return member.zone != ring.members.front().zone; });
}

// Moves the first node of each zone to the front.
void spread_over_zones(const Ring& ring, std::vector<NodeId>& nodes) {
  std::map<NodeId, std::string_view> zone_of;
  for (const Member& member : ring.members) zone_of[member.id] = member.zone;
  std::set<std::string_view> seen;
  std::vector<NodeId> leaders;
  std::vector<NodeId> others;
  for (const NodeId node : nodes)
    (seen.insert(zone_of[node]).second ? leaders : others).push_back(node);
  nodes = std::move(leaders);
  nodes.insert(nodes.end(), others.begin(), others.end());
}

std::vector<NodeId> best_nodes(const Ring& ring, const Layout& layout, const Part& part,
                               const std::set<NodeId>* live, std::size_t count) {
  const Box& box = part.box;
  if (box.cell.size() != layout.keys.size()) {
    fail(Code::invalid, "a cell has {} buckets for {} keys", box.cell.size(), layout.keys.size());
  }
  const bool zoned = has_zones(ring);
  const std::size_t ranked = zoned ? ring.members.size() : std::min(count, ring.members.size());
  std::vector<NodeId> nodes;
  for (std::size_t k = 0; k < box.cell.size() && nodes.size() < ranked; ++k) {
    const NodeId owner = box_owner(ring, layout, box, k);
    if (owner && std::ranges::find(nodes, owner) == nodes.end() && is_allowed(owner, live)) {
      nodes.push_back(owner);
    }
  }
  add_by_rendezvous(ring, seed_of(box, part.id), live, ranked, nodes);
  if (zoned) spread_over_zones(ring, nodes);
  nodes.resize(std::min(nodes.size(), count));
  return nodes;
}

bool is_at_home(const Ring& ring, const Part& part, const std::set<NodeId>* live) {
  return part.holder && is_allowed(part.holder, live) &&
         std::ranges::count(ring.members, part.holder, &Member::id) > 0;
}

}  // namespace

// A group's buckets nest in it, so they mostly have its owner, who can then sort them locally. With
// fewer groups than nodes, that would leave some nodes empty.
NodeId box_owner(const Ring& ring, const Layout& layout, const Box& box, std::size_t key) {
  const std::uint32_t side = box.side(layout, key);
  if (!box.only_bucket(layout, key) && side < ring.members.size()) return {};
  return ring.owner(side, box.cell[key]).id;
}

std::vector<NodeId> ranked_nodes(const Ring& ring, const Layout& layout, const Part& part) {
  std::vector<NodeId> nodes = best_nodes(ring, layout, part, nullptr, ring.members.size());
  std::ranges::stable_partition(nodes, [&](NodeId node) { return node == part.holder; });
  return nodes;
}

std::vector<NodeId> wanted_nodes(const Ring& ring, const Layout& layout, const Part& part) {
  if (is_at_home(ring, part, nullptr)) return {part.holder};
  return best_nodes(ring, layout, part, nullptr, layout.replicas);
}

std::vector<NodeId> wanted_among(const Ring& ring, const Layout& layout, const Part& part,
                                 const std::set<NodeId>& live) {
  if (is_at_home(ring, part, &live)) return {part.holder};
  return best_nodes(ring, layout, part, &live, layout.replicas);
}

bool has_enough_copies(const Layout& layout, const Part& part, const std::vector<NodeId>& holders) {
  return holders.size() >= layout.replicas || std::ranges::count(holders, part.holder) > 0;
}

Seats seats_in(const Ring& ring, const Layout& layout) {
  Seats seats;
  if (layout.keys.size() < 2) return seats;
  std::map<std::string_view, std::uint16_t> zones;
  for (const Member& member : ring.members) {
    seats.nodes.push_back(member.id);
    seats.zones.push_back(zones.try_emplace(member.zone, zones.size()).first->second);
  }
  for (const Key& key : layout.keys)
    seats.owners.push_back(ring.owners.at(std::countr_zero(key.sharding.buckets())));
  return seats;
}

NodeId writer_of(const Ring& ring, const Layout& layout, Bucket first_key_bucket,
                 const std::set<NodeId>& live) {
  if (!layout.keys.empty()) {
    const NodeId owner = ring.owner(layout.keys.front().sharding.buckets(), first_key_bucket).id;
    if (live.contains(owner)) return owner;
  }
  std::vector<NodeId> nodes;
  add_by_rendezvous(ring, seed_of({{first_key_bucket}}, {}), &live, 1, nodes);
  if (nodes.empty()) fail(Code::unavailable, "no node is up; start one");
  return nodes.front();
}

}  // namespace hh
