#include "runtime/engine/read/plan.hpp"

#include <algorithm>
#include <map>

#include "runtime/base/text.hpp"
#include "runtime/model/ring/placement.hpp"

namespace hh {
namespace {

constexpr std::size_t preferred_nodes = 3;
constexpr std::size_t most_nodes_to_try = 8;

std::uint64_t share_of(std::uint64_t amount, std::uint64_t some, std::uint64_t all) {
  return static_cast<std::uint64_t>(Int128{amount} * some / all);
}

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
  std::pair<double, bool> least_cost{2, true};
  for (std::size_t k = 0; k < layout.keys.size(); ++k) {
    const auto buckets = request.where.buckets(layout.keys[k]);
    const double share =
        buckets ? static_cast<double>(buckets->size()) / layout.keys[k].sharding.buckets() : 1;
    // A range rules out no bucket, but most pages of the copy that is sorted by its column.
    const bool untested = std::ranges::count(request.where.columns(), layout.keys[k].column) == 0;
    if (std::pair(share, untested) < least_cost) {
      best = k;
      least_cost = {share, untested};
    }
  }
  return best;
}

// Slices that one node should serve, and that must stay in one partition: a bucket's, or a single
// part that is in no one bucket.
struct Unit {
  std::optional<Bucket> bucket;
  std::vector<PlannedSlice> parts;
  std::size_t sets = 0;  // That they come from.
};

class UnitFinder {
 public:
  UnitFinder(const Snapshot& table, const PlanRequest& request, std::optional<std::size_t> key)
      : table_(table), layout_(*table.layout), request_(request), key_(key) {
    if (key) possible_ = request.where.buckets(layout_.keys[*key]);
  }

  std::vector<Unit> find() && {
    const auto may_match = [&](const Part& part) {
      return request_.where.may_match(layout_, part);
    };
    for (const RowSet& set : table_.sets) {
      touched_.clear();
      // Of a segment, only the first key's runs have every column's statistics.
      if (std::ranges::none_of(set.parts(), may_match)) continue;
      for (const Part& part : set.parts(key_.value_or(0))) {
        if (set.rows_of(part) > 0 && may_match(part)) add(set, part);
      }
    }
    std::vector<Unit> units;
    units.reserve(by_bucket_.size() + loose_.size());
    for (auto& [bucket, unit] : by_bucket_) units.push_back(std::move(unit));
    std::ranges::move(loose_, std::back_inserter(units));
    return units;
  }

 private:
  std::vector<Bucket> buckets_with_matches(const RowSet& set, const Part& part) const {
    std::vector<Bucket> buckets;
    const std::uint32_t count = layout_.keys[*key_].sharding.buckets();
    for (std::uint32_t b = raw(part.box.cell[*key_]); b < count;
         b += part.box.side(layout_, *key_)) {
      const auto bucket = static_cast<Bucket>(b);
      if (set.rows_in(part, layout_, *key_, bucket) > 0 &&
          (!possible_ || std::ranges::binary_search(*possible_, bucket)))
        buckets.push_back(bucket);
    }
    return buckets;
  }

  void add(const RowSet& set, const Part& part) {
    Slice slice = Slice::of(set, part, table_);
    const std::vector<Bucket> buckets =
        key_ ? buckets_with_matches(set, part) : std::vector<Bucket>{};
    // Reading a part once for each of its buckets is worth it only to one who needs them apart.
    if (!key_ || (buckets.size() > 1 && !request_.by))
      return loose_.push_back({.parts = {{slice, set.rows_of(part), part.bytes}}});
    for (const Bucket bucket : buckets) {
      if (request_.bucket && raw(bucket) != *request_.bucket) continue;
      const bool is_cut = buckets.size() > 1;
      if (is_cut) slice.only = {*key_, bucket};
      const std::uint64_t rows =
          is_cut ? set.rows_in(part, layout_, *key_, bucket) : set.rows_of(part);
      Unit& unit = by_bucket_[bucket];
      unit.bucket = bucket;
      unit.sets += touched_.insert(bucket).second ? 1 : 0;
      // At least a byte, so that a `partition_bytes` of 1 keeps every bucket apart.
      unit.parts.push_back(
          {slice, rows, std::max<std::uint64_t>(share_of(part.bytes, rows, part.rows), 1)});
    }
  }

  const Snapshot& table_;
  const Layout& layout_;
  const PlanRequest& request_;
  const std::optional<std::size_t> key_;
  std::optional<std::vector<Bucket>> possible_;
  std::map<Bucket, Unit> by_bucket_;
  std::set<Bucket> touched_;  // By the current row set.
  std::vector<Unit> loose_;
};

// Parts do not say how many of their rows an earlier version had, but its commit does in all.
void fit_rows_to(std::uint64_t total, std::vector<Unit>& units) {
  std::uint64_t uncertain = 0;
  for (const Unit& unit : units) {
    for (const PlannedSlice& each : unit.parts) {
      if (each.slice.as_of == Version{}) total -= each.rows;
      if (each.slice.as_of != Version{}) uncertain += each.rows;
    }
  }
  for (Unit& unit : units) {
    for (PlannedSlice& each : unit.parts) {
      if (each.slice.as_of == Version{}) continue;
      const std::uint64_t rows = share_of(total, each.rows, uncertain);
      uncertain -= std::exchange(each.rows, rows);
      total -= rows;
    }
  }
}

NodeId home_of(const Unit& unit, const Layout& layout, std::optional<std::size_t> key,
               const Ring& ring) {
  for (const PlannedSlice& each : unit.parts) {
    if (each.slice.part->holder || !unit.bucket)
      return wanted_nodes(ring, layout, *each.slice.part).front();
  }
  return ring.owner(layout.keys[*key].sharding.buckets(), *unit.bucket).id;
}

bool is_in_key_order(const Unit& unit, const Layout& layout, std::size_t key) {
  return unit.sets == 1 && std::ranges::all_of(unit.parts, [&](const PlannedSlice& each) {
           const Part& part = *each.slice.part;
           return part.kind == PartKind::sorted &&
                  part.stats.of({layout.keys[key].column}).at(0).nulls == 0;
         });
}

// Nodes that are up come first; then `home`, then those that hold the most of the partition.
std::vector<NodeId> rank_nodes(const Partition& partition, NodeId home, const Layout& layout,
                               const ClusterView& view) {
  std::map<NodeId, std::uint64_t> held;
  for (const PlannedSlice& each : partition.parts) {
    const Part& part = *each.slice.part;
    for (const NodeId node : wanted_nodes(*view.ring, layout, part)) held[node] += each.bytes;
    // Every read then has the run rebuilt on the same node.
    if (part.holder && !view.live.contains(part.holder)) {
      const std::vector<NodeId> stand_ins = wanted_among(*view.ring, layout, part, view.live);
      if (!stand_ins.empty()) held[stand_ins.front()] += each.bytes;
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
  const std::optional<std::size_t> key = choose_key(layout, request);
  if (request.bucket) {
    if (const auto count = layout.keys[*key].sharding.buckets(); *request.bucket >= count) {
      fail(Code::invalid, "key {} has buckets 0 to {}, not {}", in_quotes(*request.by), count - 1,
           *request.bucket);
    }
  }
  std::vector<Unit> units = UnitFinder(snapshot, request, key).find();
  if (snapshot.earlier_files && request.where.is_always_true()) {
    fit_rows_to(
        request.bucket ? snapshot.bucket_sizes(*key)[*request.bucket].first : snapshot.commit.rows,
        units);
  }

  Plan plan{units.empty() || units.back().bucket ? key : std::nullopt, {}};
  std::vector<NodeId> homes;
  std::map<NodeId, std::size_t> filling;
  for (const Unit& unit : units) {
    const NodeId home = home_of(unit, layout, key, *view.ring);
    std::uint64_t bytes = 0;
    for (const PlannedSlice& each : unit.parts) bytes += each.bytes;
    const auto open = filling.find(home);
    if (open == filling.end() ||
        plan.partitions[open->second].bytes + bytes > request.partition_bytes) {
      filling[home] = plan.partitions.size();
      plan.partitions.emplace_back();
      homes.push_back(home);
    }
    Partition& partition = plan.partitions[filling[home]];
    partition.sorted = plan.key && partition.parts.empty() && is_in_key_order(unit, layout, *key);
    if (plan.key) partition.buckets.push_back(*unit.bucket);
    partition.parts.insert(partition.parts.end(), unit.parts.begin(), unit.parts.end());
    partition.bytes += bytes;
    for (const PlannedSlice& each : unit.parts) partition.rows += each.rows;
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
