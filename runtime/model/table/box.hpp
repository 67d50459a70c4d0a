// Which buckets a part's rows can be in.
//
// A *grid* cuts each key's buckets into groups: with a side of 4, bucket b is in group b % 4. A
// *box* is one group of each key. The finest grid has a group for each bucket, and the coarsest has
// one box for all rows. So a large load gets many parts, and a small append gets one.
#pragma once

#include <optional>
#include <vector>

#include "runtime/model/table/layout.hpp"

namespace hh {

using Sides = std::vector<std::uint32_t>;  // A grid's: a power of two for each key.

struct Box {
  Cell cell;
  Sides grid;  // Empty for the finest.

  static Box of_all(const Layout& layout);
  static Box of_bucket(const Layout& layout, std::size_t key, Bucket bucket);
  static Box in_grid(const Layout& layout, Cell cell, Sides grid);  // The same box is equal.

  std::uint32_t side(const Layout& layout, std::size_t key) const;
  std::optional<Bucket> only_bucket(const Layout& layout, std::size_t key) const;
  bool has(std::size_t key, Bucket bucket) const;
  Box joined(const Layout& layout, const Box& other) const;  // The least that contains both.

  auto operator<=>(const Box&) const = default;
};

// The finest grid that a publish uses. It has a group for each node, if that takes few enough
// boxes.
Sides publishing_grid(const Layout& layout, std::size_t nodes);

// `layout` with the groups of `grid` as its buckets.
Layout coarsened(const Layout& layout, const Sides& grid);

// Each row's bucket of one key. `values` has that key's column.
std::vector<Bucket> buckets_of(const Layout& layout, std::size_t key, const arrow::Array& values);

}  // namespace hh
