// The texts by which users ask for a layout.
#pragma once

#include <functional>

#include "hippos/error.hpp"
#include "runtime/model/ring/layout_choice.hpp"
#include "runtime/model/table/table_name.hpp"

namespace hh {

std::optional<ShardingMethod> parse_method(const std::string& name);  // None if it is empty.

// TABLE.KEY. A column's name may hold dots too, so the table is whichever prefix has such a key.
class ShardLike {
 public:
  ShardLike(std::string text, std::string_view project);

  const std::vector<TableName>& tables() const { return tables_; }
  // Once for each of tables(), in order. `look_up` gives nothing if there is no such table. If it
  // is `forbidden`, that counts only when no other table fits.
  void add(const std::function<std::optional<Layout>()>& look_up);
  ShardingTable sharding() const;

 private:
  std::string text_;
  std::vector<TableName> tables_;
  std::vector<std::string> keys_;
  std::vector<std::optional<Layout>> layouts_;
  std::optional<Error> refusal_;
};

}  // namespace hh
