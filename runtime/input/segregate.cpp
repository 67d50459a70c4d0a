#include "runtime/input/segregate.hpp"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "runtime/input/arrow/arrow_rows.hpp"
#include "runtime/input/csv/column_builder.hpp"
#include "runtime/input/csv/examine.hpp"
#include "runtime/input/input.hpp"
#include "runtime/input/values/values.hpp"
#include "runtime/model/table/part.hpp"
#include "runtime/model/types/take_rows.hpp"

namespace hh {
namespace {

using RowNumbers = std::span<const std::uint32_t>;

// Few enough rows for their text and offsets to stay in the first-level cache while each column
// takes its turn.
constexpr std::size_t tile_rows = 64;

csv::ColumnBuilder make_builder(const csv::Grid& grid, const csv::ColumnFormat& column) {
  std::size_t text_bytes = 0;
  if (holds_bytes(column.reading.type)) {
    const csv::GridColumn values = grid.column(column.field);
    for (std::size_t row = 0; row < grid.rows(); ++row) text_bytes += values[row].size();
  }
  return {column, grid.rows(), text_bytes};
}

// Null if a value is bad.
Batch parse_rows(const csv::Grid& grid, const csv::Format& format, const Schema& schema,
                 std::vector<csv::Shapes>& shapes) {
  std::vector<csv::ColumnBuilder> builders;
  builders.reserve(format.columns.size());
  for (const auto& column : format.columns) builders.push_back(make_builder(grid, column));

  const std::vector<std::uint32_t> rows = every_row(grid.rows());
  for (RowNumbers rest = rows; !rest.empty();) {
    const RowNumbers tile = rest.first(std::min(tile_rows, rest.size()));
    rest = rest.subspan(tile.size());
    for (std::size_t i = 0; i < builders.size(); ++i)
      builders[i].append(grid, format, format.columns[i].field, tile);
  }

  arrow::ArrayVector arrays;
  for (std::size_t i = 0; i < builders.size(); ++i) {
    if (builders[i].failed()) return nullptr;
    shapes[i] |= builders[i].shapes();
    arrays.push_back(std::move(builders[i]).finish());
  }
  return arrow::RecordBatch::Make(to_arrow(schema), std::ssize(rows), std::move(arrays));
}

// The builders check quotes themselves, so only these need another look at the fields.
bool may_have_flaw(const csv::Grid& grid, const csv::Format& format) {
  const auto absent =
      std::ranges::count(format.columns, csv::absent_field, &csv::ColumnFormat::field);
  return grid.problem() || format.fields > format.columns.size() - absent ||
         !csv::is_valid_utf8(grid.text());
}

std::uint64_t count_blank_lines(const csv::Grid& grid) {
  const std::string_view text = grid.text();
  std::uint64_t lines = csv::count_line_ends(text);
  if (!text.empty() && !csv::is_line_end(text.back())) ++lines;
  const csv::GridColumn values = grid.column(0);
  for (std::size_t row = 0; row < grid.rows(); ++row) {
    if (!values[row].empty()) lines -= 1 + csv::count_line_ends(values[row]);
  }
  return lines;
}

std::vector<CellIndex> find_cells(const Layout& layout, const arrow::RecordBatch& batch) {
  const auto rows = static_cast<std::size_t>(batch.num_rows());
  std::vector<CellIndex> cells(rows);
  std::vector<std::uint32_t> hashes(rows);
  for (const Key& key : layout.keys) {
    const std::size_t column = layout.schema.index_of(key.column);
    hash_column(layout.schema.columns[column].type, *batch.column(static_cast<int>(column)),
                hashes);
    const std::uint32_t buckets = key.sharding.buckets();
    for (std::size_t row = 0; row < rows; ++row) {
      cells[row] = cells[row] * buckets + raw(key.sharding.bucket_of_hash(hashes[row]));
    }
  }
  return cells;
}

Batch numbered(Batch rows, std::optional<std::int64_t> first) {
  if (!first) return rows;
  std::vector<std::int64_t> numbers(rows->num_rows());
  std::iota(numbers.begin(), numbers.end(), *first);
  return with_numbers(*rows, origin_column().name, std::move(numbers));
}

// A counting sort by writer, then cell. Fills in the writers' runs and returns the rows in order.
std::vector<std::uint32_t> sort_rows(const std::vector<CellIndex>& cells, std::uint32_t cell_count,
                                     std::span<const std::uint16_t> writer_of_bucket,
                                     std::vector<WriterRows>& writers) {
  std::vector<std::uint32_t> next(cell_count);
  for (const CellIndex cell : cells) ++next[cell];

  const std::size_t cells_per_bucket = cell_count / writer_of_bucket.size();
  std::map<std::uint16_t, std::vector<CellRun>> runs_of_writer;
  for (CellIndex cell = 0; cell < cell_count; ++cell) {
    if (next[cell] == 0) continue;
    runs_of_writer[writer_of_bucket[cell / cells_per_bucket]].push_back({cell, next[cell]});
  }
  std::uint32_t start = 0;
  for (auto& [writer, runs] : runs_of_writer) {
    for (const CellRun& run : runs) next[run.cell] = std::exchange(start, start + run.rows);
    writers.push_back({writer, std::move(runs)});
  }

  std::vector<std::uint32_t> order(cells.size());
  for (std::uint32_t row = 0; row < cells.size(); ++row) order[next[cells[row]]++] = row;
  return order;
}

}  // namespace

std::uint32_t WriterRows::row_count() const {
  std::uint32_t count = 0;
  for (const CellRun& run : runs) count += run.rows;
  return count;
}

Segregated segregate(const Batch& given, const Layout& layout,
                     std::span<const std::uint16_t> writer_of_bucket,
                     std::optional<std::int64_t> first_number) {
  const Batch rows = numbered(given, first_number);
  const std::vector<CellIndex> cells = find_cells(layout, *rows);
  Segregated result{.report = csv::encode(csv::Findings{}), .records = cells.size()};
  const auto order = sort_rows(cells, layout.cell_count(), writer_of_bucket, result.writers);
  const Batch ordered = std::ranges::is_sorted(order) ? rows : take_rows(rows, order);
  for (std::int64_t first = 0; WriterRows & writer : result.writers) {
    writer.rows = ordered->Slice(first, writer.row_count());
    first += writer.row_count();
  }
  return result;
}

Segregated segregate(schema::ChunkFormat::Reader format, const Bytes& text, const Layout& layout,
                     std::span<const std::uint16_t> writer_of_bucket,
                     std::optional<std::int64_t> first_number) {
  const std::size_t buckets = layout.first_key_buckets();
  if (writer_of_bucket.size() != buckets) {
    fail(Code::invalid, "{} writers were named for {} buckets", writer_of_bucket.size(), buckets);
  }
  if (text.size() > max_chunk_bytes) {
    fail(Code::invalid, "a chunk has {} bytes and the limit is {}", text.size(), max_chunk_bytes);
  }
  if (format.isArrow())
    return segregate(read_arrow_rows(text, layout.schema), layout, writer_of_bucket, first_number);
  const csv::Format csv_format = csv::decode(format, layout.schema);
  const csv::Grid grid(text, csv_format);

  Segregated result{.records = grid.rows()};
  csv::Findings findings{.shapes = std::vector<csv::Shapes>(csv_format.columns.size())};
  const bool is_flawed = may_have_flaw(grid, csv_format) && csv::first_flaw(grid, csv_format);
  const Batch rows =
      is_flawed ? nullptr : parse_rows(grid, csv_format, layout.schema, findings.shapes);
  if (!rows) {
    findings.shapes = csv::survey(grid, csv_format);
    findings.problem = csv::first_problem(grid, csv_format);
    if (!findings.problem) fail(Code::internal, "a chunk failed to parse, yet no value is bad");
  } else {
    result = segregate(rows, layout, writer_of_bucket, first_number);
    if (csv_format.fields == 1) findings.blank_lines = count_blank_lines(grid);
  }
  result.report = csv::encode(findings);
  return result;
}

}  // namespace hh
