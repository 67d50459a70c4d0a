#include "runtime/model/types/schema.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {

std::optional<std::size_t> Schema::find(std::string_view name) const {
  const std::string folded = fold_case(name);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].name.size() == name.size() && fold_case(columns[i].name) == folded) return i;
  }
  return std::nullopt;
}

const Column& Schema::column(std::string_view name) const {
  if (const auto index = find(name)) return columns[*index];
  constexpr std::size_t most_listed = 40;
  std::string names;
  for (std::size_t i = 0; i < std::min(columns.size(), most_listed); ++i) {
    names += (i == 0 ? "" : ", ") + in_quotes(columns[i].name);
  }
  fail(Code::invalid, "there is no column {}; the columns are {}{}", in_quotes(name), names,
       columns.size() > most_listed ? ", ..." : "");
}

bool Schema::has(ColumnId id) const {
  return std::ranges::find(columns, id, &Column::id) != columns.end();
}

std::size_t Schema::index_of(ColumnId id) const {
  const auto found = std::ranges::find(columns, id, &Column::id);
  if (found == columns.end()) fail(Code::invalid, "there is no column with id {}", raw(id));
  return static_cast<std::size_t>(found - columns.begin());
}

}  // namespace hh
