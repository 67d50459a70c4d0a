#include "runtime/input/csv/sieve.hpp"

#include <algorithm>

#include "runtime/input/csv/column_builder.hpp"
#include "runtime/input/csv/examine.hpp"
#include "runtime/input/values/values.hpp"
#include "runtime/model/types/take_rows.hpp"

namespace hh::csv {
namespace {

// Many times faster than first_problem(), which says where.
bool has_misfit(const Grid& grid, const Format& format) {
  const std::vector<std::uint32_t> rows = every_row(grid.rows());
  return std::ranges::any_of(format.columns, [&](const ColumnFormat& column) {
    if (holds_bytes(column.reading.type)) return false;
    ColumnBuilder builder(column, rows.size(), 0);
    builder.append(grid, format, column.field, rows);
    return builder.failed();
  });
}

std::size_t first_record_end(std::string_view text, Dialect dialect) {
  const Separators separators = split(text, dialect);
  std::string scratch;
  std::size_t start = 0;
  for (const std::size_t end : separators.ends) {
    if (unquote(text.substr(start, end - start), dialect, scratch).fault) break;
    if (end == text.size() || is_line_end(text[end])) return end;
    start = end + 1;
  }
  return std::min(text.find_first_of("\r\n", start), text.size());
}

}  // namespace

Sieve::Piece Sieve::next(InputPosition at, const Format& format, std::size_t size) {
  std::optional<Bytes> whole = file_.try_read_records(at.offset, std::min(window_, size));
  if (!whole) {  // No quote closes within the limit; or the line itself is beyond it, which throws.
    const Dialect dialect = std::exchange(file_.head.dialect, {format.dialect.delimiter, false});
    whole = file_.try_read_records(at.offset, 1);
    file_.head.dialect = dialect;
    if (!whole) file_.refuse_long_record(at.line);
  }
  const Bytes& text = *whole;
  const Grid grid(text, format);
  std::optional<Problem> problem = first_flaw(grid, format);
  if (mesh_ == Mesh::flaws_and_misfits && (problem || has_misfit(grid, format))) {
    problem = first_problem(grid, format);
  }
  window_ = problem ? least_window : std::min(2 * window_, 256 * kib);
  if (!problem) return {text};
  const std::size_t good =
      whole_records_size(text.view().substr(0, problem->offset + 1), format.dialect);
  if (good > 0) return {text.slice(0, good)};
  std::string_view rest = text.view().substr(first_record_end(text.view(), format.dialect));
  drop_line(rest);
  return {text.slice(0, text.size() - rest.size()), problem};
}

Bytes sift(File& file, InputPosition& at, const Format& format, std::size_t size,
           const std::function<void(std::string_view row, const Problem&)>& reject) {
  // With room for a last record of the greatest size.
  size = std::min(size, max_chunk_bytes - max_record_bytes - mib);
  const std::uint64_t end = std::min(file.source.size(), at.offset + size);
  Sieve sieve(file, Sieve::Mesh::flaws_and_misfits);
  std::string good;
  while (at.offset < end) {
    const auto [text, problem] = sieve.next(at, format, end - at.offset);
    if (problem) {
      reject(text.view().substr(0, text.view().find_last_not_of("\r\n") + 1), *problem);
    } else {
      // Or the LF of a blank line would be taken for the rest of a CRLF.
      for (auto c = good.rbegin(); c != good.rend() && *c == '\r'; ++c) *c = '\n';
      good += text.view();
    }
    advance(at, text);
  }
  return Bytes::copy_of(good);
}

}  // namespace hh::csv
