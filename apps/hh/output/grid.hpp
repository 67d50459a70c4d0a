#pragma once

#include <string>
#include <vector>

namespace hh::cli {

// Lines up text in columns. No cell is ever cut: one that is too wide pushes its line out.
class Grid {
 public:
  struct Column {
    std::string title;
    bool align_right = false;
  };

  explicit Grid(const std::vector<Column>& columns, std::string indent = {});

  void add(std::vector<std::string> cells);
  // The rows added since the last call. The first call puts the titles on top and fixes the widths.
  std::string take_text();
  std::size_t held_bytes() const { return held_bytes_; }

 private:
  std::string line(const std::vector<std::string>& cells) const;

  std::string indent_;
  std::vector<bool> align_right_;
  std::vector<std::size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
  std::size_t held_bytes_ = 0;
  bool widths_fixed_ = false;
};

}  // namespace hh::cli
