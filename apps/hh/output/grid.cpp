#include "apps/hh/output/grid.hpp"

#include <algorithm>
#include <utility>

#include "apps/hh/output/console.hpp"

namespace hh::cli {

Grid::Grid(const std::vector<Column>& columns, std::string indent)
    : indent_(std::move(indent)), widths_(columns.size()) {
  std::vector<std::string> titles;
  for (const auto& column : columns) {
    titles.push_back(column.title);
    align_right_.push_back(column.align_right);
  }
  add(std::move(titles));
}

void Grid::add(std::vector<std::string> cells) {
  constexpr std::size_t widest = 60;
  held_bytes_ += sizeof(decltype(cells));
  for (std::size_t i = 0; i < cells.size(); ++i) {
    cells[i] = printable(cells[i]);
    held_bytes_ += sizeof(std::string) + cells[i].size();
    if (!widths_fixed_) widths_[i] = std::clamp(display_width(cells[i]), widths_[i], widest);
  }
  rows_.push_back(std::move(cells));
}

std::string Grid::take_text() {
  if (!widths_fixed_) {
    std::vector<std::string> rules(widths_.size());
    for (std::size_t i = 0; i < rules.size(); ++i) {
      if (!rows_[0][i].empty()) rules[i].assign(widths_[i], '-');
    }
    rows_.insert(rows_.begin() + 1, std::move(rules));
    widths_fixed_ = true;
  }
  std::string text;
  for (const auto& row : rows_) text += line(row);
  rows_.clear();
  held_bytes_ = 0;
  return text;
}

std::string Grid::line(const std::vector<std::string>& cells) const {
  std::string text = indent_;
  std::size_t gap = 0;  // Written only if something follows.
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const auto padding = widths_[i] - std::min(widths_[i], display_width(cells[i]));
    if (align_right_[i]) gap += padding;
    if (!cells[i].empty()) text.append(std::exchange(gap, 0), ' ').append(cells[i]);
    gap += 2 + (align_right_[i] ? 0 : padding);
  }
  return text + "\n";
}

}  // namespace hh::cli
