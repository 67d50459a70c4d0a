// A chunk of text as rows and fields.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/input/format.hpp"

namespace hh::csv {

// One field of every row, as written.
struct GridColumn {
  const char* text;
  const std::uint32_t* before;  // The offset before each field; it wraps round at the text's start.
  std::size_t before_stride;
  const std::uint32_t* ends;
  std::size_t stride;

  std::string_view operator[](std::size_t row) const {
    const std::uint32_t begin = before[row * before_stride] + 1;
    return {text + begin, ends[row * stride] - begin};
  }
};

class Grid {
 public:
  // Holds the rows before the first malformed record, if there is one. Blank lines are no rows,
  // unless the format says so.
  Grid(Bytes text, const Format& format);

  std::string_view text() const { return text_.view(); }
  std::size_t rows() const { return before_.size(); }
  bool plain_quotes() const { return separators_.plain_quotes; }
  const std::optional<Problem>& problem() const { return problem_; }

  GridColumn column(std::size_t field) const {
    static constexpr std::array<std::uint32_t, 2> empty{UINT32_MAX, 0};
    if (field == absent_field) return {text_.data(), empty.data(), 0, &empty[1], 0};
    const std::uint32_t* ends = separators_.ends.data() + field;
    if (field == 0) return {text_.data(), before_.data(), 1, ends, fields_};
    return {text_.data(), ends - 1, fields_, ends, fields_};
  }

  // `place` and `value` are part of text().
  Problem problem_at(const char* place, Cause cause, std::size_t field,
                     std::string_view value) const;

 private:
  bool is_regular(char delimiter) const;
  void keep_regular_records(Dialect dialect);
  void drop_empty_rows();
  void add_blank_rows();
  void refuse_records(std::string_view header);
  std::uint32_t skip_line_ends(std::uint32_t offset) const;

  Bytes text_;
  std::size_t fields_;
  Separators separators_;
  std::vector<std::uint32_t> before_;
  std::optional<Problem> problem_;
};

}  // namespace hh::csv
