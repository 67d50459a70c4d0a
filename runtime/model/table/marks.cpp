#include "runtime/model/table/marks.hpp"

#include <algorithm>

namespace hh {
namespace {

// Of one part, and with the last one's version.
Mark joined_mark(const std::vector<const Mark*>& marks) {
  Mark all{marks.back()->part, marks.back()->key, marks.back()->version};
  std::vector<RowBitmap> bitmaps;
  for (const Mark* mark : marks) {
    bitmaps.push_back(mark->rows);
    all.bucket_rows.resize(std::max(all.bucket_rows.size(), mark->bucket_rows.size()));
    for (std::size_t k = 0; k < mark->bucket_rows.size(); ++k) {
      std::vector<std::uint32_t>& sums = all.bucket_rows[k];
      sums.resize(mark->bucket_rows[k].size());
      std::ranges::transform(sums, mark->bucket_rows[k], sums.begin(), std::plus{});
    }
  }
  all.rows = RowBitmap::joined(bitmaps);
  return all;
}

}  // namespace

Column position_column() { return {position_id, "_hh_position", Type{Kind::int64}}; }

std::vector<Mark> merged_marks(std::vector<Mark> marks) {
  const auto which = [](const Mark& mark) { return std::pair(mark.version, mark.part); };
  std::ranges::sort(marks, {}, which);
  std::vector<Mark> merged;
  for (auto next = marks.begin(); next != marks.end();) {
    std::vector<const Mark*> same;
    std::uint64_t rows = 0;
    for (const auto first = which(*next); next != marks.end() && which(*next) == first; ++next) {
      same.push_back(&*next);
      rows += next->rows.count();
    }
    if (merged.emplace_back(joined_mark(same)).rows.count() != rows)
      fail(Code::internal, "a row of part {} was marked twice", merged.back().part.hex());
  }
  return merged;
}

std::uint64_t marked_rows(std::span<const Mark> marks, std::size_t key) {
  std::uint64_t rows = 0;
  for (const Mark& mark : marks) rows += mark.key == key ? mark.rows.count() : 0;
  return rows;
}

void SetMarks::add(std::span<const Mark> later) {
  if (parts.empty() && !later.empty()) first = later.front().version;
  rows += marked_rows(later);
  std::map<PartId, std::vector<const Mark*>> by_part;
  for (const Mark& mark : later) {
    std::vector<const Mark*>& same = by_part[mark.part];
    if (same.empty() && parts.contains(mark.part)) same.push_back(&parts.at(mark.part));
    same.push_back(&mark);
  }
  for (const auto& [part, same] : by_part) parts[part] = joined_mark(same);
}

bool SetMarks::has_same_rows(const SetMarks& other) const {
  return std::ranges::equal(parts, other.parts, [](const auto& a, const auto& b) {
    return a.first == b.first && a.second.rows == b.second.rows;
  });
}

MarkVersions::MarkVersions(std::span<const Mark> marks, PartId part) {
  std::vector<RowBitmap> bitmaps;
  for (const Mark& mark : marks) {
    if (mark.part != part) continue;
    bitmaps.push_back(mark.rows);
    for (const std::uint32_t position : mark.rows.within(0, UINT64_MAX))
      versions_.emplace_back(position, mark.version);
  }
  rows_ = RowBitmap::joined(bitmaps);
  std::ranges::sort(versions_);
}

Version MarkVersions::of(std::int64_t position) const {
  const auto found = std::ranges::partition_point(
      versions_, [position](const auto& each) { return each.first < position; });
  return found != versions_.end() && found->first == position ? found->second : Version{};
}

}  // namespace hh
