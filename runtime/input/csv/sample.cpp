#include "runtime/input/csv/sample.hpp"

#include <arrow/record_batch.h>

#include "runtime/input/csv/column_builder.hpp"
#include "runtime/input/csv/sieve.hpp"
#include "runtime/input/values/values.hpp"
#include "runtime/model/types/take_rows.hpp"

namespace hh::csv {
namespace {

constexpr std::size_t window_count = 256;
constexpr std::size_t window_bytes = 8 * kib;

// Tries the first few line starts after `offset` until the records that follow are well formed.
std::optional<Bytes> records_near(File& file, std::uint64_t offset, const Format& format) {
  for (const std::size_t size : {window_bytes, 8 * window_bytes}) {
    Bytes text = file.source.read(offset, size);
    const bool at_end = offset + text.size() == file.source.size();
    for (int attempt = 0; attempt < 8; ++attempt) {
      const std::size_t line_end = text.view().find_first_of("\r\n");
      if (line_end == std::string_view::npos) break;
      text = text.slice(line_end + 1);
      Bytes whole = at_end ? text : text.slice(0, whole_records_size(text.view(), format.dialect));
      if (const Grid grid(whole, format); !grid.problem() && grid.rows() > 0) return whole;
    }
  }
  return std::nullopt;
}

Bytes sifted_top(File& file, const Format& format, std::size_t size) {
  InputPosition at{0, file.head.data_offset, file.head.lines_before_data};
  return sift(file, at, format, size, [](auto&&...) {});
}

}  // namespace

std::vector<Window> take_windows(std::span<File> files, const FormatOfFile& format_of,
                                 bool sifting) {
  std::uint64_t total = 0;
  for (const File& file : files) total += file.data_bytes();
  const bool everything = total <= whole_sample_bytes;
  const auto place = [&](std::size_t window) {
    return (total - window_bytes) / (window_count - 1) * window +
           (window + 1 == window_count ? (total - window_bytes) % (window_count - 1) : 0);
  };

  std::vector<Window> windows;
  std::size_t next = 0;
  std::uint64_t before = 0;
  for (std::size_t index = 0; index < files.size(); before += files[index++].data_bytes()) {
    File& file = files[index];
    const auto read_top = [&](std::size_t size) {
      if (sifting) return sifted_top(file, format_of(file), size);
      return file.read_records(file.head.data_offset, file.head.lines_before_data, size);
    };
    if (everything) windows.push_back({index, read_top(whole_sample_bytes), true});
    bool has_top = false;
    for (; !everything && next < window_count && place(next) < before + file.data_bytes(); ++next) {
      const std::uint64_t within = place(next) - before;
      if (!has_top && (within == 0 || file.data_bytes() <= window_bytes)) {
        has_top = true;
        // Past the limit on memory, a huge first row is left to the chunks.
        if (Bytes top = read_top(window_bytes); top.size() <= mib)
          windows.push_back({index, top, true});
      } else if (auto text = records_near(file, file.head.data_offset + within, format_of(file))) {
        windows.push_back({index, std::move(*text)});
      }
    }
    file.source.close();
  }
  return windows;
}

Batch parse_windows(std::span<const Window> windows, std::span<const File> files,
                    const FormatOfFile& format_of, const Schema& schema) {
  std::size_t rows = 0;
  std::vector<std::size_t> text_bytes(schema.columns.size());
  for (const Window& window : windows) {
    const Format format = format_of(files[window.file]);
    const Grid grid(window.text, format);
    rows += grid.rows();
    for (std::size_t i = 0; i < text_bytes.size(); ++i) {
      if (!holds_bytes(schema.columns[i].type)) continue;
      const GridColumn values = grid.column(format.columns[i].field);
      for (std::size_t row = 0; row < grid.rows(); ++row) text_bytes[i] += values[row].size();
    }
  }

  std::vector<ColumnBuilder> builders;
  for (const ColumnFormat& column : format_of(files.front()).columns) {
    builders.emplace_back(ColumnFormat{.reading = column.reading}, rows,
                          text_bytes[builders.size()]);
  }
  for (const Window& window : windows) {
    const Format format = format_of(files[window.file]);
    const Grid grid(window.text, format);
    const std::vector<std::uint32_t> order = every_row(grid.rows());
    for (std::size_t i = 0; i < builders.size(); ++i) {
      builders[i].append(grid, format, format.columns[i].field, order);
    }
  }
  arrow::ArrayVector arrays;
  for (ColumnBuilder& builder : builders) arrays.push_back(std::move(builder).finish());
  return arrow::RecordBatch::Make(to_arrow(schema), static_cast<std::int64_t>(rows),
                                  std::move(arrays));
}

}  // namespace hh::csv
