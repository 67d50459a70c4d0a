#include "runtime/input/csv/grid.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/input/source/encoding.hpp"
#include "runtime/input/values/values.hpp"

namespace hh::csv {

Grid::Grid(Bytes text, const Format& format)
    : text_(std::move(text)),
      fields_(format.fields),
      separators_(split(text_.view(), format.dialect)) {
  if (is_regular(format.dialect.delimiter)) {
    before_.resize(separators_.records);
    std::uint32_t end = 0;
    for (std::size_t row = 0; row < before_.size(); ++row) {
      before_[row] = skip_line_ends(end) - 1;
      end = separators_.ends[(row + 1) * fields_ - 1];
    }
  } else {
    keep_regular_records(format.dialect);
  }
  if (format.skip_empty_rows) drop_empty_rows();
  refuse_records(format.header);
  if (format.blank_rows) add_blank_rows();
}

Problem Grid::problem_at(const char* place, Cause cause, std::size_t field,
                         std::string_view value) const {
  constexpr std::size_t most_shown = 256;
  return {cause,
          count_line_ends({text_.data(), place}),
          static_cast<std::uint32_t>(field),
          std::string(value.substr(0, most_shown)),
          0,
          static_cast<std::size_t>(place - text_.data())};
}

std::uint32_t Grid::skip_line_ends(std::uint32_t offset) const {
  while (offset < text_.size() && is_line_end(text_.data()[offset])) ++offset;
  return offset;
}

// If the counts agree and each row's last field ends a record, no other field can.
bool Grid::is_regular(char delimiter) const {
  const std::span<const std::uint32_t> ends = separators_.ends;
  if (ends.size() != separators_.records * fields_) return false;
  for (std::size_t last = fields_ - 1; last + 1 < ends.size(); last += fields_) {
    if (text_.data()[ends[last]] == delimiter) return false;
  }
  return true;
}

// Drops lines of spaces, and stops at a record with the wrong number of fields.
void Grid::keep_regular_records(Dialect dialect) {
  const std::span<std::uint32_t> ends = separators_.ends;
  std::uint32_t start = skip_line_ends(0);
  for (std::size_t first = 0; first < ends.size();) {
    std::size_t last = first;
    while (last + 1 < ends.size() && text()[ends[last]] == dialect.delimiter) ++last;
    const std::size_t count = last - first + 1;
    const std::uint32_t end = ends[last];
    const std::string_view record = text().substr(start, end - start);
    if (count == fields_) {
      std::memmove(&ends[rows() * fields_], &ends[first], count * sizeof(std::uint32_t));
      before_.push_back(start - 1);
    } else if (!trim(record).empty() && record != "\x1a") {  // DOS ended files with Ctrl-Z.
      problem_ = problem_at(record.data(), Cause::FIELD_COUNT, count, record);
      // Broken quotes swallow delimiters, so they are the likelier cause.
      std::string scratch;
      for (std::size_t i = first; i <= last; start = ends[i++] + 1) {
        const std::string_view written = text().substr(start, ends[i] - start);
        if (const auto fault = unquote(written, dialect, scratch).fault) {
          problem_ = problem_at(written.data(), *fault, i - first, written);
          break;
        }
      }
      return;
    }
    start = skip_line_ends(end);
    first = last + 1;
  }
}

void Grid::drop_empty_rows() {
  std::size_t kept = 0;
  for (std::size_t row = 0; row < rows(); ++row) {
    const std::uint32_t* ends = &separators_.ends[row * fields_];
    if (ends[fields_ - 1] - before_[row] == fields_) continue;  // Only room for the delimiters.
    std::memmove(&separators_.ends[kept * fields_], ends, fields_ * sizeof(std::uint32_t));
    before_[kept++] = before_[row];
  }
  before_.resize(kept);
}

// Each becomes an empty field. The splitter cannot see them, as it takes a run of line ends as one.
void Grid::add_blank_rows() {
  std::vector<std::uint32_t> before;
  std::vector<std::uint32_t> ends;
  std::string_view rest = text();
  for (std::size_t row = 0; !rest.empty(); drop_line(rest)) {
    const auto start = static_cast<std::uint32_t>(text_.size() - rest.size());
    const bool blank = is_line_end(rest.front());
    if (!blank && (row == rows())) break;
    before.push_back(start - 1);
    ends.push_back(blank ? start : separators_.ends[row++]);
    rest = text().substr(ends.back());
  }
  before_ = std::move(before);
  separators_.storage = Buffer(ends.size() * sizeof(std::uint32_t));
  separators_.ends = {reinterpret_cast<std::uint32_t*>(separators_.storage.data()), ends.size()};
  std::ranges::copy(ends, separators_.ends.begin());
}

void Grid::refuse_records(std::string_view header) {
  for (std::size_t row = 0; row < rows(); ++row) {
    const std::uint32_t start = before_[row] + 1;
    const std::string_view record(text_.data() + start,
                                  separators_.ends[(row + 1) * fields_ - 1] - start);
    const bool repeats = !header.empty() && record.starts_with(utf8_byte_order_mark)
                             ? record.substr(utf8_byte_order_mark.size()) == header
                             : record == header;
    if (repeats || record.size() > max_record_bytes) {
      problem_ = problem_at(record.data(), repeats ? Cause::REPEATED_HEADER : Cause::LONG_RECORD, 0,
                            record);
      before_.resize(row);
    }
  }
}

}  // namespace hh::csv
