#include "runtime/engine/coordinator/merge_plan.hpp"

#include <algorithm>

namespace hh {
namespace {

using Sets = std::vector<RowSet>;

constexpr std::uint64_t small_part_bytes = 64 * mib;
constexpr std::uint64_t most_merged_bytes = 512 * mib;
constexpr std::uint64_t run_bytes_worth_sorting = mib;
constexpr std::uint64_t most_run_bytes = 2 * gib;
constexpr std::size_t most_inputs = 16384;
constexpr std::size_t overdue_parts = 16;
constexpr std::uint64_t overdue_unordered_rows = 65536;  // A block.
constexpr std::uint64_t most_overdue_bytes = 16 * gib;   // In one commit.

bool is_in_order(const RowSet& set, const std::vector<ColumnId>& order) {
  return order.empty() || (set.segment ? set.segment->sort_by : set.fresh->sorted_by) == order;
}

// Merging them would give the same parts again.
bool is_settled(const Sets& parts, const std::vector<ColumnId>& order) {
  return std::ranges::all_of(parts, [&](const RowSet& set) {
    const bool merged_together =
        set.fresh->compacted && set.fresh->transaction == parts[0].fresh->transaction;
    return is_in_order(set, order) && (parts.size() == 1 || merged_together);
  });
}

// A row set joins only others that have half its rows between them. So each merge makes a row's set
// half as large again, and a row is rewritten a logarithmic number of times.
bool is_worth_joining(std::uint64_t rows, std::uint64_t others_rows) {
  return rows <= 2 * others_rows;
}

Sets overdue_among(Sets parts, const std::vector<ColumnId>& order) {
  std::vector<std::uint64_t> sizes;
  for (const RowSet& part : parts) sizes.push_back(part.rows());
  std::ranges::sort(sizes);
  std::uint64_t largest_merged = 0;
  std::uint64_t smaller_rows = 0;
  for (std::size_t i = 0; i < sizes.size(); smaller_rows += sizes[i++]) {
    if (i + 1 >= overdue_parts && is_worth_joining(sizes[i], smaller_rows))
      largest_merged = sizes[i];
  }
  std::erase_if(parts, [&](const RowSet& part) {
    return part.rows() > largest_merged &&
           (is_in_order(part, order) || part.rows() <= overdue_unordered_rows);
  });
  return parts;
}

std::vector<Sets> cut_into_groups(const Sets& sets, std::uint64_t most_bytes) {
  std::vector<Sets> groups;
  std::uint64_t bytes = 0;
  for (const RowSet& set : sets) {
    if (groups.empty() || bytes >= most_bytes || groups.back().size() == most_inputs) {
      groups.emplace_back();
      bytes = 0;
    }
    groups.back().push_back(set);
    bytes += set.bytes();
  }
  return groups;
}

std::vector<Merge> merges_of_fresh(Sets parts, const std::vector<ColumnId>& order,
                                   MergeScope scope) {
  std::erase_if(parts, [&](const RowSet& part) {
    return scope != MergeScope::all && part.bytes() >= small_part_bytes && is_in_order(part, order);
  });
  if (scope == MergeScope::overdue) parts = overdue_among(std::move(parts), order);
  if (scope == MergeScope::settle) {
    const Sets overdue = overdue_among(parts, order);
    std::erase_if(parts, [&](const RowSet& part) {
      return is_in_order(part, order) && std::ranges::count(overdue, part.id(), &RowSet::id) == 0;
    });
  }
  std::vector<Merge> merges;
  for (Sets& group : cut_into_groups(parts, most_merged_bytes)) {
    if (scope == MergeScope::all || !is_settled(group, order))
      merges.push_back({Merge::Kind::fresh, std::move(group)});
  }
  return merges;
}

// The segments that are sorted again, together with these fresh rows.
std::set<PartId> segments_to_sort(Sets segments, std::uint64_t rows, std::uint64_t buckets,
                                  const std::vector<ColumnId>& order, MergeScope scope) {
  std::ranges::stable_sort(segments, {}, &RowSet::rows);
  const auto is_small = [&](const RowSet& set) { return set.bytes() < buckets * small_part_bytes; };
  const bool merges_small =
      scope == MergeScope::useful && (rows > 0 || std::ranges::count_if(segments, is_small) > 1);
  std::set<PartId> chosen;
  for (const RowSet& set : segments) {
    const bool has_room = set.bytes() < buckets * most_run_bytes / 2;
    if (scope == MergeScope::all || !is_in_order(set, order) || (merges_small && is_small(set)) ||
        (has_room && is_worth_joining(set.rows(), rows))) {
      chosen.insert(set.id());
      rows += set.rows();
    }
  }
  return chosen;
}

std::vector<Merge> merges_by_keys(const Snapshot& table, const std::vector<ColumnId>& order,
                                  const Seats& seats, MergeScope scope, bool as_copy) {
  std::uint64_t buckets = 1;
  for (const Key& key : table.layout->keys)
    buckets = std::max<std::uint64_t>(buckets, key.sharding.buckets());
  Sets fresh;
  Sets segments;
  for (const RowSet& set : table.sets) {
    // A segment from before the table became a copy is known to its source by its own runs.
    if (as_copy && (set.marks || (set.segment && !set.knows_sources()))) continue;
    (set.segment ? segments : fresh).push_back(set);
  }

  std::vector<Merge> merges;
  // Sorting so little would make many tiny files. It is kept in a few, and sorted later.
  if (scope == MergeScope::overdue && total_bytes(fresh) < buckets * run_bytes_worth_sorting) {
    if (!as_copy) merges = merges_of_fresh(fresh, {}, scope);
    fresh.clear();
  }
  const std::set<PartId> chosen =
      segments_to_sort(segments, total_rows(fresh), buckets, order, scope);
  Sets sorted;
  for (const RowSet& set : table.sets) {
    if (set.segment ? chosen.contains(set.id()) : !fresh.empty()) {
      sorted.push_back(set);
    } else if (set.segment && set.segment->seats != seats) {
      merges.push_back({Merge::Kind::refit, {set}});
    }
  }
  for (Sets& group : cut_into_groups(sorted, buckets * most_run_bytes))
    merges.push_back({Merge::Kind::sort, std::move(group)});
  return merges;
}

// Writing files again for a few marked rows costs more than skipping those does, unless the files
// are small.
bool is_worth_cleaning(const RowSet& set, MergeScope scope) {
  constexpr std::uint64_t small_bytes = gib;
  if (!set.marks || scope > MergeScope::settle) return set.marks != nullptr;
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
  for (const Part& part : set.parts()) {
    if (set.mark_of(part) == nullptr && scope == MergeScope::settle) continue;
    rows += part.rows;
    bytes += part.bytes;
  }
  if (scope == MergeScope::overdue)
    return set.marks->rows >= std::max(rows / 4, overdue_unordered_rows);
  return bytes <= small_bytes || set.marks->rows >= rows / 100;
}

Merge cleaning_of(const RowSet& set) {
  return {set.segment ? Merge::Kind::refit : Merge::Kind::fresh, {set}};
}

}  // namespace

std::vector<Merge> plan_erasure(const Snapshot& table, Version version) {
  std::vector<Merge> merges;
  for (const RowSet& set : table.sets) {
    if (set.marks && set.marks->first <= version) merges.push_back(cleaning_of(set));
  }
  return merges;
}

std::vector<Merge> plan_merges(const Snapshot& table, const std::vector<ColumnId>& order,
                               const Seats& seats, MergeScope scope, bool as_copy) {
  if (as_copy && table.layout->keys.empty()) return {};
  std::vector<Merge> merges = table.layout->keys.empty()
                                  ? merges_of_fresh(table.sets, order, scope)
                                  : merges_by_keys(table, order, seats, scope, as_copy);
  std::set<PartId> merged;
  for (const Merge& merge : merges) {
    for (const RowSet& input : merge.inputs) merged.insert(input.id());
  }
  for (const RowSet& set : table.sets) {
    if (!merged.contains(set.id()) && is_worth_cleaning(set, scope))
      merges.push_back(cleaning_of(set));
  }
  if (scope > MergeScope::settle) return merges;
  std::size_t count = 0;
  for (std::uint64_t bytes = 0; count < merges.size() && bytes < most_overdue_bytes; ++count)
    bytes += total_bytes(merges[count].inputs);
  merges.resize(count);
  return merges;
}

std::uint64_t unsorted_rows(const Snapshot& table) {
  std::uint64_t rows = 0;
  for (const RowSet& set : table.as_committed().sets) {
    const bool lacks_runs = !table.layout->keys.empty() && !set.segment;
    if (lacks_runs || !is_in_order(set, table.commit.settings.sort_by)) rows += set.rows();
  }
  return rows;
}

}  // namespace hh
