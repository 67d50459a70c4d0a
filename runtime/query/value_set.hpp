#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/query/ordinal.hpp"

namespace hh {

// A set of ordinals or of byte strings, as the places where membership flips: a value at an edge
// belongs with those above it. x = 5 has the edges 5 and 6; s = 'a' has "a" and "a\0".
template <class Edge>
struct ValueSet {
  bool starts_inside = false;  // Whether values below the first edge are members.
  std::vector<Edge> edges;     // Strictly ascending, and above the type's lowest value.

  template <class Probe>
  std::size_t edges_up_to(const Probe& value) const {
    return static_cast<std::size_t>(std::upper_bound(edges.begin(), edges.end(), value) -
                                    edges.begin());
  }
  bool inside_after(std::size_t edge_count) const { return starts_inside != (edge_count % 2 == 1); }

  template <class Probe>
  bool contains(const Probe& value) const {
    return inside_after(edges_up_to(value));
  }

  // Whether a member lies from `lower` to `upper`, inclusive. Null is unbounded.
  bool overlaps(const Edge* lower, const Edge* upper) const {
    const std::size_t passed = lower != nullptr ? edges_up_to(*lower) : 0;
    if (inside_after(passed)) return true;
    return passed < edges.size() && (upper == nullptr || edges[passed] <= *upper);
  }
};

// The union if `any`, else the intersection.
template <class Edge>
ValueSet<Edge> merge_sets(ValueSet<Edge> a, ValueSet<Edge> b, bool any) {
  const auto inside = [&](std::size_t i, std::size_t j) {
    return any ? a.inside_after(i) || b.inside_after(j) : a.inside_after(i) && b.inside_after(j);
  };
  ValueSet<Edge> merged{inside(0, 0), {}};
  merged.edges.reserve(a.edges.size() + b.edges.size());
  for (std::size_t i = 0, j = 0; i < a.edges.size() || j < b.edges.size();) {
    const bool in_a = j == b.edges.size() || (i < a.edges.size() && a.edges[i] <= b.edges[j]);
    const bool in_b = i == a.edges.size() || (j < b.edges.size() && b.edges[j] <= a.edges[i]);
    Edge& edge = in_a ? a.edges[i] : b.edges[j];
    i += in_a ? 1 : 0;
    j += in_b ? 1 : 0;
    if (inside(i, j) != merged.inside_after(merged.edges.size())) {
      merged.edges.push_back(std::move(edge));
    }
  }
  return merged;
}

// The members (or, if not `members`, the other values), unless there are more than `most`.
inline std::optional<std::vector<Int128>> list_values(const ValueSet<Int128>& set, Type type,
                                                      bool members, std::size_t most) {
  const OrdinalRange range = ordinals_of(type);
  std::vector<Int128> values;
  for (std::size_t i = set.starts_inside == members ? 0 : 1; i <= set.edges.size(); i += 2) {
    const Int128 from = i == 0 ? range.lowest : set.edges[i - 1];
    const Int128 end = i == set.edges.size() ? range.highest + 1 : set.edges[i];
    if (end > from + static_cast<Int128>(most - values.size())) return std::nullopt;
    for (Int128 value = from; value < end; ++value) values.push_back(value);
  }
  return values;
}

// The same for strings. The views point into `set`.
inline std::optional<std::vector<std::string_view>> list_values(const ValueSet<std::string>& set,
                                                                Type /*type*/, bool members,
                                                                std::size_t most) {
  std::vector<std::string_view> values;
  for (std::size_t i = set.starts_inside == members ? 0 : 1; i <= set.edges.size(); i += 2) {
    if (i == set.edges.size()) return std::nullopt;
    const std::string_view from = i == 0 ? std::string_view() : set.edges[i - 1];
    const std::string_view end = set.edges[i];
    // Two strings have finitely many between them only if one is the other plus zero bytes.
    if (!end.starts_with(from) || end.find_first_not_of('\0', from.size()) != std::string::npos ||
        end.size() - from.size() > most - values.size()) {
      return std::nullopt;
    }
    for (std::size_t size = from.size(); size < end.size(); ++size) {
      values.push_back(end.substr(0, size));
    }
  }
  return values;
}

}  // namespace hh
