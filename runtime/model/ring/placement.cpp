// Stored parts sit where these functions say, so a change to any number here moves data.
#include "runtime/model/ring/placement.hpp"

#include <algorithm>
#include <array>
#include <bit>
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

std::uint64_t seed_of(const Cell& cell, PartId part) {
  if (cell.empty()) return stir(stir(part.high) ^ part.low);
  std::uint64_t seed = 0;
  for (const Bucket bucket : cell) seed = stir(seed ^ raw(bucket));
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

std::vector<NodeId> best_nodes(const Ring& ring, const Layout& layout, const Cell& cell,
                               PartId part, const std::set<NodeId>* live, std::size_t count) {
  if (cell.size() != layout.keys.size()) {
    fail(Code::invalid, "a cell has {} buckets for {} keys", cell.size(), layout.keys.size());
  }
  count = std::min(count, ring.members.size());
  std::vector<NodeId> nodes;
  nodes.reserve(count);
  for (std::size_t k = 0; k < cell.size() && nodes.size() < count; ++k) {
    const NodeId owner = ring.owner(layout.keys[k].sharding.buckets(), cell[k]).id;
    if (std::ranges::find(nodes, owner) == nodes.end() && is_allowed(owner, live)) {
      nodes.push_back(owner);
    }
  }
  add_by_rendezvous(ring, seed_of(cell, part), live, count, nodes);
  return nodes;
}

}  // namespace

std::vector<NodeId> ranked_nodes(const Ring& ring, const Layout& layout, const Cell& cell,
                                 PartId part) {
  return best_nodes(ring, layout, cell, part, nullptr, ring.members.size());
}

std::vector<NodeId> wanted_nodes(const Ring& ring, const Layout& layout, const Cell& cell,
                                 PartId part) {
  return best_nodes(ring, layout, cell, part, nullptr, layout.replicas);
}

std::vector<NodeId> live_holders(const Ring& ring, const Layout& layout, const Cell& cell,
                                 PartId part, const std::set<NodeId>& live) {
  std::vector<NodeId> nodes = best_nodes(ring, layout, cell, part, &live, layout.replicas);
  if (nodes.size() < layout.replicas) {
    fail(Code::unavailable,
         "the table needs {} live nodes, one for each copy, and the cluster has {}; start more "
         "(hh status shows which are down)",
         layout.replicas, nodes.size());
  }
  return nodes;
}

NodeId writer_of(const Ring& ring, const Layout& layout, Bucket first_key_bucket,
                 const std::set<NodeId>& live) {
  if (!layout.keys.empty()) {
    const NodeId owner = ring.owner(layout.keys.front().sharding.buckets(), first_key_bucket).id;
    if (live.contains(owner)) return owner;
  }
  std::vector<NodeId> nodes;
  add_by_rendezvous(ring, seed_of({first_key_bucket}, {}), &live, 1, nodes);
  if (nodes.empty()) fail(Code::unavailable, "no node is up; start one");
  return nodes.front();
}

}  // namespace hh
