#include "runtime/engine/coordinator/merge_plan.hpp"

#include <algorithm>
#include <map>

namespace hh {
namespace {

using Parts = std::vector<const Part*>;

constexpr std::uint64_t small_part_bytes = 64 * mib;
constexpr std::uint64_t most_group_bytes = 512 * mib;
constexpr std::size_t most_group_parts = 65536;
constexpr std::size_t overdue_parts = 16;
constexpr std::uint64_t overdue_unordered_rows = 65536;  // A block.
constexpr std::uint64_t most_overdue_bytes = 16 * gib;   // In one commit.

bool is_in_order(const Part& part, const std::vector<ColumnId>& order) {
  return order.empty() || part.sorted_by == order;
}

// Merging them would give the same parts again.
bool is_settled(const Parts& parts, const std::vector<ColumnId>& order) {
  return std::ranges::all_of(parts, [&](const Part* part) {
    const bool merged_together = part->compacted && part->transaction == parts[0]->transaction;
    return is_in_order(*part, order) && (parts.size() == 1 || merged_together);
  });
}

// A part joins only others that have half its rows between them, so each merge makes a row's part
// half as large again, and a row is rewritten a logarithmic number of times.
Parts overdue_among(Parts parts, const std::vector<ColumnId>& order) {
  std::vector<std::uint64_t> sizes;
  for (const Part* part : parts) sizes.push_back(part->rows);
  std::ranges::sort(sizes);
  std::uint64_t largest_merged = 0;
  std::uint64_t smaller_rows = 0;
  for (std::size_t i = 0; i < sizes.size(); smaller_rows += sizes[i++]) {
    if (i + 1 >= overdue_parts && sizes[i] <= 2 * smaller_rows) largest_merged = sizes[i];
  }
  std::erase_if(parts, [&](const Part* part) {
    return part->rows > largest_merged &&
           (is_in_order(*part, order) || part->rows <= overdue_unordered_rows);
  });
  return parts;
}

std::vector<Parts> cut_into_groups(const Parts& parts) {
  std::vector<Parts> groups;
  std::uint64_t bytes = 0;
  for (const Part* part : parts) {
    if (groups.empty() || bytes >= most_group_bytes || groups.back().size() == most_group_parts) {
      groups.emplace_back();
      bytes = 0;
    }
    groups.back().push_back(part);
    bytes += part->bytes;
  }
  return groups;
}

}  // namespace

std::vector<Parts> plan_merges(const Snapshot& table, const std::vector<ColumnId>& order,
                               MergeScope scope) {
  std::map<Cell, Parts> cells;
  for (const Part* part : table.parts) {
    if (scope == MergeScope::all || part->bytes < small_part_bytes || !is_in_order(*part, order)) {
      cells[part->cell].push_back(part);
    }
  }
  std::vector<Parts> groups;
  std::uint64_t bytes = 0;
  for (auto& [cell, parts] : cells) {
    if (scope == MergeScope::overdue) parts = overdue_among(std::move(parts), order);
    for (Parts& group : cut_into_groups(parts)) {
      if (scope != MergeScope::all && is_settled(group, order)) continue;
      if (scope == MergeScope::overdue && bytes >= most_overdue_bytes) return groups;
      for (const Part* part : group) bytes += part->bytes;
      groups.push_back(std::move(group));
    }
  }
  return groups;
}

}  // namespace hh
