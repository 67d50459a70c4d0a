#include "runtime/model/table/segment.hpp"

#include <algorithm>
#include <set>

#include "runtime/base/error.hpp"
#include "runtime/base/stir.hpp"

namespace hh {
namespace {

auto run_name(const Part& part) {
  return std::tuple(part.kind, part.key, part.box.cell[part.key],
                    part.kind == PartKind::guard ? part.holder : NodeId{});
}

}  // namespace

std::size_t Seats::zone_count() const { return std::set(zones.begin(), zones.end()).size(); }

// The owners of the following buckets come first, which spreads the guards as evenly as the runs.
GuardRule::GuardRule(const Seats& seats, std::uint32_t replicas, Bucket first_keys)
    : seats_(seats),
      nodes_wanted_(std::min<std::size_t>(replicas, seats.nodes.size())),
      zones_wanted_(std::min(nodes_wanted_, seats.zone_count())) {
  std::vector<bool> listed(seats.nodes.size());
  const auto list = [&](std::size_t node) {
    if (!listed[node]) spares_.push_back(static_cast<std::uint16_t>(node));
    listed[node] = true;
  };
  const std::vector<std::uint16_t>& owners = seats.owners.front();
  for (std::size_t i = 1; i <= owners.size(); ++i)
    list(owners[(raw(first_keys) + i) % owners.size()]);
  for (std::size_t node = 0; node < listed.size(); ++node) list(node);
}

void GuardRule::guards_of(std::span<const Bucket> cell, std::vector<std::uint16_t>& guards) const {
  // The owners go in first, so that one list has all the holders, and are taken out at the end.
  const std::size_t start = guards.size();
  const auto holders = [&] { return std::span(guards).subspan(start); };
  std::size_t zones = 0;
  const auto is_new_zone = [&](std::uint16_t node) {
    return std::ranges::none_of(
        holders(), [&](std::uint16_t other) { return seats_.zones[other] == seats_.zones[node]; });
  };
  const auto add = [&](std::uint16_t node) {
    if (std::ranges::count(holders(), node) > 0) return;
    zones += is_new_zone(node) ? 1 : 0;
    guards.push_back(node);
  };
  for (std::size_t k = 0; k < cell.size(); ++k) add(seats_.owners[k][raw(cell[k])]);
  const auto owners = std::ssize(holders());
  for (auto spare = spares_.begin(); zones < zones_wanted_; ++spare) {
    if (is_new_zone(*spare)) add(*spare);
  }
  for (auto spare = spares_.begin(); holders().size() < nodes_wanted_; ++spare) add(*spare);
  const auto first = guards.begin() + static_cast<std::ptrdiff_t>(start);
  guards.erase(first, first + owners);
}

Layout with_source_column(Layout layout) {
  layout.schema.columns.push_back({source_id, "_hh_source", Type{Kind::int64}});
  return layout;
}

std::int64_t source_mark(PartId in_images) {
  return static_cast<std::int64_t>(stir(in_images.high) ^ in_images.low);
}

void Segment::set_parts(std::vector<Part> files) {
  parts = std::move(files);
  std::ranges::stable_sort(parts, {}, run_name);
  for (Part& part : parts) {
    if (!part.is_in_first_copy())
      part.stats = PartStats(part.stats.of({layout->keys[part.key].column}));
  }
}

std::span<const Part> Segment::parts_of(std::size_t key) const {
  const auto kind_and_key = [](const Part& part) {
    return std::pair<PartKind, std::size_t>(part.kind, part.key);
  };
  return std::ranges::equal_range(parts, std::pair(PartKind::sorted, key), {}, kind_and_key);
}

RunParts Segment::run(std::size_t key, Bucket bucket) const {
  return std::ranges::equal_range(parts_of(key), bucket, {},
                                  [&](const Part& part) { return part.box.cell[key]; });
}

RunParts Segment::run_with(const Part& part) const {
  return std::ranges::equal_range(parts, run_name(part), {}, run_name);
}

std::vector<RunParts> Segment::runs() const {
  std::vector<RunParts> all;
  for (std::size_t i = 0; i < parts.size(); i += all.back().size())
    all.push_back(run_with(parts[i]));
  return all;
}

Schema Segment::stored_schema() const {
  return has_origins ? with_origins(layout->schema) : layout->schema;
}

std::uint64_t Segment::rows() const {
  std::uint64_t sum = 0;
  for (const Part& part : parts_of(0)) sum += part.rows;
  return sum;
}

std::uint64_t Segment::bytes() const {
  std::uint64_t sum = 0;
  for (const Part& part : parts_of(0)) sum += part.bytes;
  return sum;
}

void Segment::check_complete(std::uint64_t expected_rows) const {
  std::set<std::uint64_t> digests;
  for (std::size_t key = 0; key < layout->keys.size(); ++key) {
    std::uint64_t found = 0;
    std::uint64_t digest = 0;
    for (const Part& part : parts_of(key)) {
      found += part.rows;
      digest += part.digest;
    }
    digests.insert(digest);
    if (found != expected_rows || digests.size() > 1) {
      fail(Code::internal,
           "the sorted copy for key {} has {} rows, which are not the {} that it should have; "
           "nothing was committed",
           key + 1, found, expected_rows);
    }
  }
}

}  // namespace hh
