#include "runtime/client/publish/dry_run.hpp"

#include <arrow/record_batch.h>

#include "runtime/input/arrow/arrow_rows.hpp"
#include "runtime/input/segregate.hpp"
#include "runtime/query/predicate.hpp"
#include "runtime/query/row_filter.hpp"

namespace hh {
namespace {

constexpr std::int64_t rows_shown = 10;

// With no key, the rows keep their order.
Segregated parsed(const Chunk& chunk, const Schema& schema) {
  const std::vector<std::uint16_t> one_writer(1);
  return segregate(chunk.format.get(), chunk.text, Layout{schema}, one_writer);
}

void count_buckets(const arrow::RecordBatch& rows, const Layout& layout, DryRun& counted) {
  for (std::size_t k = 0; k < layout.keys.size(); ++k) {
    for (const Bucket bucket : buckets_of(layout, k, *rows.column(layout.key_position(k))))
      ++counted.keys[k].rows[raw(bucket)];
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
    const Segregated result = parsed(*chunk, layout.schema);
    if (!input.accept(chunk->start, result.report)) return std::nullopt;
    for (const WriterRows& rows : result.writers) {
      check_primary_key(layout, *rows.rows);
      check_replaceable(replaces, layout.schema, rows.rows);
      count_buckets(*rows.rows, layout, counted);
      if (!options.id.empty()) counted.digest.add(RowsDigest::of(*rows.rows, layout.schema));
    }
    if (counted.rows < rows_shown && result.records > 0) {
      const Batch& rows = result.writers.at(0).rows;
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
