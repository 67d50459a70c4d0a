#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/ids.hpp"
#include "runtime/model/types/type.hpp"

namespace hh {

constexpr std::size_t max_columns = 4096;

struct Column {
  ColumnId id{};
  std::string name;
  Type type;
  bool added_later = false;  // The table once lacked it, so an input may too.

  bool operator==(const Column&) const = default;
};

// Names are unique even when ASCII case is ignored, and are matched that way.
struct Schema {
  std::vector<Column> columns;

  std::optional<std::size_t> find(std::string_view name) const;
  const Column& column(std::string_view name) const;  // Throws `invalid`, listing the columns.
  const Column& column(ColumnId id) const { return columns[index_of(id)]; }
  std::size_t index_of(ColumnId id) const;
  bool has(ColumnId id) const;

  bool operator==(const Schema&) const = default;
};

}  // namespace hh
