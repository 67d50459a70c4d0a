#include "runtime/engine/read/plan.hpp"

#include <algorithm>
#include <map>

#include "runtime/base/text.hpp"
#include "runtime/model/ring/placement.hpp"

namespace hh {
namespace {

constexpr std::size_t preferred_nodes = 3;
constexpr std::size_t most_nodes_to_try = 8;

std::size_t key_named(const Layout& layout, const std::string& name) {
  std::string names;
  for (std::size_t k = 0; k < layout.keys.size(); ++k) {
    const std::string& key = layout.schema.column(layout.keys[k].column).name;
    if (fold_case(key) == fold_case(name)) return k;
    names += (k == 0 ? "" : ", ") + in_quotes(key);
  }
  fail(Code::invalid, "{} is not a key of this table; {}", in_quotes(name),
       names.empty() ? "it has none" : "its keys are " + names);
}

std::optional<std::size_t> choose_key(const Layout& layout, const PlanRequest& request) {
  if (request.by) return key_named(layout, *request.by);
  if (request.bucket) fail(Code::invalid, "a bucket needs its key; add --by KEY");
  std::optional<std::size_t> best;
  double best_share = 2;
  for (std::size_t k = 0; k < layout.keys.size(); ++k) {
    const auto buckets = request.where.buckets(layout.keys[k]);
    const double share =
        buckets ? static_cast<double>(buckets->size()) / layout.keys[k].sharding.buckets() : 1;
    if (share < best_share) {
      best = k;
      best_share = share;
    }
  }
  return best;
}

// Parts that one node should serve, and that must stay in one partition: a bucket's, or, with no
// key, a single part.
struct Unit {
  NodeId home;
  std::optional<Bucket> bucket;
  std::vector<const Part*> parts;
  std::uint64_t bytes = 0;
};

std::vector<Unit> matching_units(const Snapshot& snapshot, const ClusterView& view,
                                 const PlanRequest& request, std::optional<std::size_t> key) {
  const Layout& layout = *snapshot.layout;
  std::map<std::size_t, Unit> units;
  for (const Part* part : snapshot.parts) {
    if (request.bucket && raw(part->cell[*key]) != *request.bucket) continue;
    if (!request.where.may_match(layout, *part)) continue;
    Unit& unit = units[key ? raw(part->cell[*key]) : units.size()];
    if (key) {
      unit.bucket = part->cell[*key];
      unit.home = view.ring->owner(layout.keys[*key].sharding.buckets(), *unit.bucket).id;
    } else {
      unit.home = wanted_nodes(*view.ring, layout, part->cell, part->id).front();
    }
    unit.parts.push_back(part);
    unit.bytes += part->bytes;
  }
  std::vector<Unit> ordered;
  ordered.reserve(units.size());
  for (auto& [order, unit] : units) ordered.push_back(std::move(unit));
  return ordered;
}

// Nodes that are up come first; then `home`, then those that hold the most of the partition.
std::vector<NodeId> rank_nodes(const Partition& partition, NodeId home, const Layout& layout,
                               const ClusterView& view) {
  std::map<std::pair<Cell, PartId>, std::uint64_t> placed;
  for (const Part* part : partition.parts) {
    placed[{part->cell, layout.keys.empty() ? part->id : PartId{}}] += part->bytes;
  }
  std::map<NodeId, std::uint64_t> held;
  for (const auto& [place, bytes] : placed) {
    for (const NodeId node : wanted_nodes(*view.ring, layout, place.first, place.second)) {
      held[node] += bytes;
    }
  }
  std::vector<NodeId> nodes;
  nodes.reserve(held.size());
  for (const auto& [node, bytes] : held) nodes.push_back(node);
  std::ranges::stable_sort(nodes, std::greater{}, [&](NodeId node) {
    return std::tuple(view.live.contains(node), node == home, held[node]);
  });
  nodes.resize(std::min(nodes.size(), preferred_nodes));
  return nodes;
}

}  // namespace

Plan plan_read(const Snapshot& snapshot, const ClusterView& view, const PlanRequest& request) {
  const Layout& layout = *snapshot.layout;
  Plan plan{choose_key(layout, request), {}};
  if (request.bucket) {
    if (const auto count = layout.keys[*plan.key].sharding.buckets(); *request.bucket >= count) {
      fail(Code::invalid, "key {} has buckets 0 to {}, not {}", in_quotes(*request.by), count - 1,
           *request.bucket);
    }
  }

  std::vector<NodeId> homes;
  std::map<NodeId, std::size_t> filling;
  for (const Unit& unit : matching_units(snapshot, view, request, plan.key)) {
    const auto open = filling.find(unit.home);
    if (open == filling.end() ||
        plan.partitions[open->second].bytes + unit.bytes > request.partition_bytes) {
      filling[unit.home] = plan.partitions.size();
      plan.partitions.emplace_back();
      homes.push_back(unit.home);
    }
    Partition& partition = plan.partitions[filling[unit.home]];
    if (unit.bucket) partition.buckets.push_back(*unit.bucket);
    partition.parts.insert(partition.parts.end(), unit.parts.begin(), unit.parts.end());
    partition.bytes += unit.bytes;
    for (const Part* part : unit.parts) partition.rows += part->rows;
  }
  for (std::size_t i = 0; i < homes.size(); ++i) {
    plan.partitions[i].nodes = rank_nodes(plan.partitions[i], homes[i], layout, view);
  }
  return plan;
}

std::vector<NodeId> nodes_to_try(const Partition& partition, const ClusterView& view) {
  std::vector<NodeId> nodes = partition.nodes;
  for (const bool live : {true, false}) {
    for (const Member& member : view.ring->members) {
      if (nodes.size() == most_nodes_to_try) return nodes;
      if (view.live.contains(member.id) == live && std::ranges::count(nodes, member.id) == 0)
        nodes.push_back(member.id);
    }
  }
  return nodes;
}

}  // namespace hh
