// The texts by which users ask for a layout.
#pragma once

#include "runtime/ring/layout_choice.hpp"
#include "runtime/table/table_name.hpp"

namespace hh {

std::optional<ShardingMethod> parse_method(const std::string& name);  // None if it is empty.

// TABLE.KEY. A column's name may hold dots too, so the table is whichever prefix has such a key.
class ShardLike {
 public:
  ShardLike(std::string text, std::string_view project);

  const std::vector<TableName>& tables() const { return tables_; }
  // `layouts` has an entry for each of tables(): none where there is no such table.
  ShardingTable sharding(const std::vector<std::optional<Layout>>& layouts) const;

 private:
  std::string text_;
  std::vector<TableName> tables_;
  std::vector<std::string> keys_;
};

}  // namespace hh
