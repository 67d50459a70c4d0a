#include "runtime/client/publish/dry_run.hpp"

#include <arrow/record_batch.h>

#include "runtime/input/arrow/arrow_rows.hpp"
#include "runtime/input/segregate.hpp"
#include "runtime/query/predicate.hpp"
#include "runtime/query/row_filter.hpp"

namespace hh {
namespace {

constexpr std::int64_t rows_shown = 10;

Segregated for_one_writer(const Chunk& chunk, const Layout& layout) {
  const std::vector<std::uint16_t> writers(layout.first_key_buckets());
  return segregate(chunk.format.get(), chunk.text, layout, writers);
}

void count_buckets(const WriterRows& rows, const Layout& layout, DryRun& counted) {
  for (const CellRun& run : rows.runs) {
    const Cell cell = layout.cell_at(run.cell);
    for (std::size_t k = 0; k < cell.size(); ++k) counted.keys[k].rows[raw(cell[k])] += run.rows;
  }
}

}  // namespace

std::optional<DryRun> count_without_writing(Input& input, const Layout& layout,
                                            const PublishOptions& options) {
  const Predicate replaces = Predicate::parse(options.replace_where, layout.schema);
  DryRun counted;
  for (const Key& key : layout.keys) {
    counted.keys.push_back({layout.schema.column(key.column).name,
                            std::vector<std::uint64_t>(key.sharding.buckets())});
  }
  PublishProgress progress{.bytes_total = input.total_bytes()};
  arrow::RecordBatchVector first;
  while (const auto chunk = input.next()) {
    const Segregated result = for_one_writer(*chunk, layout);
    if (!input.accept(chunk->start, result.report)) return std::nullopt;
    for (const WriterRows& rows : result.writers) {
      check_replaceable(replaces, layout.schema, rows.rows);
      count_buckets(rows, layout, counted);
      if (!options.id.empty()) counted.digest.add(RowsDigest::of(*rows.rows, layout.schema));
    }
    if (counted.rows < rows_shown && result.records > 0) {
      // With no key, the rows keep their order.
      const Batch rows = for_one_writer(*chunk, Layout{layout.schema}).writers.at(0).rows;
      first.push_back(rows->Slice(0, rows_shown - static_cast<std::int64_t>(counted.rows)));
    }
    progress.rows = counted.rows += result.records;
    progress.bytes_done += chunk->input_bytes;
    if (options.on_progress) options.on_progress(progress);
  }
  if (!input.confirm()) return std::nullopt;
  counted.first_rows = concatenate(first, layout.schema);
  return counted;
}

}  // namespace hh
