#include "runtime/parquet/block_pruning.hpp"

#include <algorithm>

namespace hh {
namespace {

// One filter column's statistics, for each of the stretches of rows that have their own.
struct Stretches {
  std::vector<ColumnStats> stats;
  std::vector<std::uint32_t> ends;
  std::size_t current = 0;

  // For `rows` rows within the current stretch, where only "none" and "all" stay true of a count.
  ColumnStats stats_for(std::uint32_t rows) const {
    ColumnStats some = stats[current];
    const std::uint32_t size = ends[current] - (current == 0 ? 0 : ends[current - 1]);
    if (some.nulls != 0 && rows != size) some.nulls = some.nulls == size ? rows : unknown_count;
    return some;
  }
};

// Whether bounds that were written for one type also serve for the other, as they do after a column
// is widened.
bool bounds_carry_over(Type written, Type now) {
  if (is_integer(written)) return is_number(now);
  if (written.kind == Kind::float32 && now.kind == Kind::float64) return true;
  return written.kind == now.kind && written.scale == now.scale;
}

ColumnStats block_stats(const PartIndex& index, std::uint32_t block, const Column& column) {
  const ChunkIndex* chunk = index.chunk(block, column.id);
  if (chunk == nullptr) return {.column = column.id, .nulls = index.block_rows(block)};
  ColumnStats stats = chunk->stats;
  if (!bounds_carry_over(chunk->type, column.type)) stats.lower = stats.upper = {};
  return stats;
}

Stretches stretches_of(const PartIndex& index, std::uint32_t block, const Column& column) {
  const ChunkIndex* chunk = index.chunk(block, column.id);
  Stretches out;
  if (chunk != nullptr && bounds_carry_over(chunk->type, column.type))
    out.stats = PartIndex::page_stats(*chunk);
  if (out.stats.empty()) return {{block_stats(index, block, column)}, {index.block_rows(block)}};
  for (const PageLocation& page : chunk->pages) out.ends.push_back(page.first_row + page.rows);
  return out;
}

}  // namespace

bool chunks_may_match(const PartIndex& index, std::uint32_t block, const Predicate& where,
                      const Schema& tested) {
  std::vector<ColumnStats> stats;
  stats.reserve(tested.columns.size());
  for (const Column& column : tested.columns) stats.push_back(block_stats(index, block, column));
  return where.may_match(stats, index.block_rows(block));
}

std::vector<RowRange> candidate_rows(const PartIndex& index, std::uint32_t block,
                                     const Predicate& where, const Schema& tested) {
  std::vector<Stretches> columns;
  columns.reserve(tested.columns.size());
  for (const Column& column : tested.columns) {
    columns.push_back(stretches_of(index, block, column));
  }
  // Columns have pages of different sizes, so each step ends where the next page of any does.
  const std::uint32_t rows = index.block_rows(block);
  std::vector<RowRange> ranges;
  std::vector<ColumnStats> stats;
  for (std::uint32_t begin = 0, end = 0; begin < rows; begin = end) {
    end = rows;
    for (Stretches& column : columns) {
      if (column.ends[column.current] == begin) ++column.current;
      end = std::min(end, column.ends[column.current]);
    }
    stats.clear();
    for (const Stretches& column : columns) stats.push_back(column.stats_for(end - begin));
    if (!where.may_match(stats, end - begin)) continue;
    if (ranges.empty() || ranges.back().end != begin) ranges.push_back({begin, end});
    ranges.back().end = end;
  }
  return ranges;
}

}  // namespace hh
