#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/model/table/sharding_table.hpp"
#include "runtime/model/types/schema.hpp"

namespace hh {

constexpr std::size_t max_keys = 4;

using Cell = std::vector<Bucket>;  // One bucket per key.
// A cell as one number below Layout::cell_count(); the first key is the most significant. Only for
// a layout that has been coarsened() to few cells.
using CellIndex = std::uint32_t;

struct Key {
  ColumnId column{};
  ShardingTable sharding;

  bool operator==(const Key&) const = default;
};

void check_key(const Column& column);  // Throws `invalid` unless its type can_be_key().

// What a part is written for: a schema, a sharding and a number of copies.
struct Layout {
  Schema schema;
  std::vector<Key> keys;
  std::uint32_t replicas = 2;
  ColumnId last_column_id{};
  std::vector<ColumnId> primary_key;
  ColumnId order_column{};  // Unless 0, the row with its greatest value wins, and not the last.

  // Its id has never been used, so that no old part can supply its values.
  void add_column(std::string name, Type type);

  std::uint32_t first_key_buckets() const;  // 1 if there is no key.
  std::uint64_t cell_count() const;
  Cell cell_at(CellIndex index) const;
  std::optional<std::size_t> key_index(ColumnId column) const;
  int key_position(std::size_t key) const;  // Among the columns.
  std::vector<std::string> names_of(const std::vector<ColumnId>& columns) const;
  // The first key that is part of the primary key. Rows that replace each other share its bucket.
  std::size_t identifying_key() const;
  bool decides_upserts(ColumnId column) const;  // It is in the primary key, or is the order column.

  void validate() const;  // Throws `invalid` if a limit or rule is broken.

  bool operator==(const Layout&) const = default;
};

}  // namespace hh
