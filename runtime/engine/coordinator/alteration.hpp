// Changes to a table's columns and settings. None needs a part to be rewritten.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/meta/catalog/committer.hpp"
#include "runtime/meta/catalog/history.hpp"

namespace hh {

struct ColumnChange {
  enum class Op : std::uint8_t { add, rename, drop, widen };

  Op op = Op::add;
  std::string column;
  std::string new_name;
  Type type;
};

struct Alteration {
  std::vector<ColumnChange> columns;  // In order.
  std::optional<std::vector<std::string>> sort_by;
  std::optional<std::uint64_t> retention_s;
  std::optional<bool> auto_compact;
};

bool can_widen(const Type& from, const Type& to);

// These throw `invalid` with the reason.
Layout altered(Layout layout, const std::vector<ColumnChange>& changes);
TableSettings altered(TableSettings settings, const Alteration& alteration, const Schema& after);
std::vector<ColumnId> sort_order(const Schema& schema, const std::vector<std::string>& names);

// A float64 holds only some int64 values, so altered() alone cannot allow that widening. Throws
// `invalid` unless the statistics of `table` show that `after` changes none of its values.
void check_values_fit(const Snapshot& table, const Schema& after);

// Without the columns that `schema` lacks, or cannot sort by.
TableSettings fitted_to(TableSettings settings, const Schema& schema);

// These set what differs from the table's current version, and say whether anything does.
bool propose_shape(const Snapshot& table, const Layout& layout, const TableSettings& settings,
                   Proposal& proposal);
bool propose_annotations(const TableVersion& table, Annotations wanted, const Schema& schema,
                         Proposal& proposal);

}  // namespace hh
