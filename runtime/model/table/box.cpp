#include "runtime/model/table/box.hpp"

#include <arrow/array/array_base.h>

#include <algorithm>
#include <bit>

namespace hh {
namespace {

// Each box that gets rows is a file, and has rows waiting in a writer's memory.
constexpr std::uint64_t comfortable_boxes = 256;
constexpr std::uint64_t tolerable_boxes = 4096;

Sides finest_grid(const Layout& layout) {
  Sides grid;
  for (const Key& key : layout.keys) grid.push_back(key.sharding.buckets());
  return grid;
}

}  // namespace

Box Box::of_all(const Layout& layout) {
  return in_grid(layout, Cell(layout.keys.size()), Sides(layout.keys.size(), 1));
}

Box Box::of_bucket(const Layout& layout, std::size_t key, Bucket bucket) {
  Box box{Cell(layout.keys.size()), Sides(layout.keys.size(), 1)};
  box.cell[key] = bucket;
  box.grid[key] = layout.keys[key].sharding.buckets();
  return in_grid(layout, std::move(box.cell), std::move(box.grid));
}

Box Box::in_grid(const Layout& layout, Cell cell, Sides grid) {
  for (std::size_t k = 0; k < cell.size(); ++k)
    cell[k] = static_cast<Bucket>(raw(cell[k]) & (grid[k] - 1));
  if (grid == finest_grid(layout)) grid.clear();
  return {std::move(cell), std::move(grid)};
}

std::uint32_t Box::side(const Layout& layout, std::size_t key) const {
  return grid.empty() ? layout.keys[key].sharding.buckets() : grid[key];
}

std::optional<Bucket> Box::only_bucket(const Layout& layout, std::size_t key) const {
  if (side(layout, key) < layout.keys[key].sharding.buckets()) return std::nullopt;
  return cell[key];
}

bool Box::has(std::size_t key, Bucket bucket) const {
  return (grid.empty() ? raw(bucket) : raw(bucket) & (grid[key] - 1)) == raw(cell[key]);
}

Box Box::joined(const Layout& layout, const Box& other) const {
  Sides sides;
  for (std::size_t k = 0; k < cell.size(); ++k) {
    const std::uint32_t differing = raw(cell[k]) ^ raw(other.cell[k]);
    sides.push_back(1U << std::countr_zero(differing | side(layout, k) | other.side(layout, k)));
  }
  return in_grid(layout, cell, std::move(sides));
}

Sides publishing_grid(const Layout& layout, std::size_t nodes) {
  Sides grid = finest_grid(layout);
  while (!grid.empty()) {
    std::uint64_t boxes = 1;
    for (const std::uint32_t side : grid) boxes *= side;
    const std::uint32_t halved = std::ranges::max(grid) / 2;
    if (boxes <= (halved >= nodes ? comfortable_boxes : tolerable_boxes)) break;
    for (std::uint32_t& side : grid) side = std::min(side, halved);
  }
  return grid;
}

Layout coarsened(const Layout& layout, const Sides& grid) {
  Layout coarse = layout;
  for (std::size_t k = 0; k < grid.size(); ++k) {
    ShardingTable& table = coarse.keys[k].sharding;
    std::vector<Pin> pins = table.pins();
    for (Pin& pin : pins) pin.bucket = static_cast<Bucket>(raw(pin.bucket) & (grid[k] - 1));
    table = ShardingTable(table.encoding(), grid[k], std::move(pins));
  }
  return coarse;
}

std::vector<Bucket> buckets_of(const Layout& layout, std::size_t key, const arrow::Array& values) {
  const ShardingTable& table = layout.keys[key].sharding;
  std::vector<std::uint32_t> hashes(values.length());
  hash_column(layout.schema.column(layout.keys[key].column).type, values, hashes);
  std::vector<Bucket> buckets(hashes.size());
  std::ranges::transform(hashes, buckets.begin(),
                         [&](std::uint32_t hash) { return table.bucket_of_hash(hash); });
  return buckets;
}

}  // namespace hh
