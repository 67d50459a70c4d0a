#include "runtime/engine/coordinator/alteration.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

constexpr std::size_t max_sort_columns = 8;
constexpr std::size_t max_column_name_bytes = 1024;
constexpr std::uint64_t max_retention_s = std::uint64_t{1000} * 366 * 24 * 3600;

constexpr std::int64_t largest_exact_in_float64 = std::int64_t{1} << 53;

bool widens_number(const Type& from, const Type& to) {
  if (from.kind == Kind::float32) return to.kind == Kind::float64;
  // Parts' statistics do not say at which scale they were written.
  if (from.kind == Kind::decimal)
    return to.kind == Kind::decimal && to.scale == from.scale && to.precision >= from.precision;
  if (!is_integer(from)) return false;
  const int digits = from.kind == Kind::int32 ? 10 : 19;
  return to.kind == Kind::int64 || to.kind == Kind::float64 ||
         (to.kind == Kind::decimal && to.precision - to.scale >= digits);
}

// Whether `to` is `from` with more fields at the ends of its structs.
bool only_adds_fields(const Type& from, const Type& to) {
  if (!is_nested(from) || from.kind != to.kind) return from == to;
  const auto before = from.fields();
  const auto after = to.fields();
  if (after.size() < before.size() || (from.kind == Kind::map && before[0] != after[0]))
    return false;
  return std::ranges::equal(before, after.first(before.size()), [](const auto& a, const auto& b) {
    return a.name == b.name && only_adds_fields(a.type, b.type);
  });
}

// Every value stays, and so do its place in the order, its statistics and its bucket.
void widen(Column& column, const Type& type, bool is_key) {
  if (!can_widen(column.type, type)) {
    fail(Code::invalid,
         "column {} cannot go from {} to {}; widening takes an integer to int64, float64 or a "
         "decimal with room for all its digits, float32 to float64, a decimal to more digits at "
         "the same scale, or a struct to more fields. `hh publish --overwrite --types` gives any "
         "other type",
         in_quotes(column.name), type_name(column.type), type_name(type));
  }
  if (is_key && hash_encoding(column.type) != hash_encoding(type)) {
    fail(Code::invalid,
         "column {} is a key, and widening it to {} would move its rows to other buckets; write "
         "them again with `hh publish --overwrite --types`",
         in_quotes(column.name), type_name(type));
  }
  column.type = type;
}

bool fits_float64(const Part& part, ColumnId column) {
  const std::vector<ColumnStats> stats = part.stats.of({column});
  if (stats.empty()) return part.stats.lists_every_column();
  const auto fits = [](const Value& bound) {
    const auto* value = std::get_if<std::int64_t>(&bound);
    return value != nullptr && *value >= -largest_exact_in_float64 &&
           *value <= largest_exact_in_float64;
  };
  return stats[0].nulls == part.rows || (fits(stats[0].lower) && fits(stats[0].upper));
}

void check_new_name(const Schema& schema, const std::string& name, ColumnId own) {
  if (name.size() > max_column_name_bytes) {
    fail(Code::invalid, "a column's name has at most {} bytes",
         format_count(max_column_name_bytes));
  }
  if (const auto found = schema.find(name); found && schema.columns[*found].id != own) {
    fail(Code::invalid, "there is already a column {}", in_quotes(schema.columns[*found].name));
  }
}

void apply_change(const ColumnChange& change, Layout& layout) {
  std::vector<Column>& columns = layout.schema.columns;
  if (change.op == ColumnChange::Op::add) {
    check_new_name(layout.schema, change.column, {});
    layout.add_column(change.column, change.type);
    columns.back().added_later = true;
    return;
  }
  const ColumnId id = layout.schema.column(change.column).id;
  Column& column = columns[layout.schema.index_of(id)];
  if (change.op == ColumnChange::Op::rename) {
    check_new_name(layout.schema, change.new_name, id);
    column.name = change.new_name;
  } else if (change.op == ColumnChange::Op::widen) {
    widen(column, change.type, layout.key_index(id).has_value());
  } else if (layout.decides_upserts(id)) {
    fail(Code::invalid,
         "column {} is in the primary key or is the order column; `hh publish --overwrite "
         "--primary-key` gives the table another",
         in_quotes(column.name));
  } else if (layout.key_index(id)) {
    fail(Code::invalid, "column {} is a key; `hh reshard` the table by others first",
         in_quotes(column.name));
  } else {
    std::erase_if(columns, [&](const Column& each) { return each.id == id; });
  }
}

}  // namespace

bool can_widen(const Type& from, const Type& to) {
  return widens_number(from, to) || only_adds_fields(from, to);
}

Layout altered(Layout layout, const std::vector<ColumnChange>& changes) {
  if (changes.size() > 2 * max_columns) {
    fail(Code::invalid, "one alteration makes at most {} changes", format_count(2 * max_columns));
  }
  for (const ColumnChange& change : changes) apply_change(change, layout);
  layout.validate();
  return layout;
}

TableSettings altered(TableSettings settings, const Alteration& alteration, const Schema& after) {
  if (alteration.sort_by) settings.sort_by = sort_order(after, *alteration.sort_by);
  settings.retention_s = alteration.retention_s.value_or(settings.retention_s);
  settings.auto_compact = alteration.auto_compact.value_or(settings.auto_compact);
  if (settings.retention_s > max_retention_s)
    fail(Code::invalid, "retention is at most 1,000 years");
  return fitted_to(std::move(settings), after);
}

std::vector<ColumnId> sort_order(const Schema& schema, const std::vector<std::string>& names) {
  if (names.size() > max_sort_columns) {
    fail(Code::invalid, "--sort-by takes at most {} columns", max_sort_columns);
  }
  std::vector<ColumnId> order;
  for (const std::string& name : names) {
    const Column& column = schema.column(name);
    if (is_nested(column.type)) {
      fail(Code::invalid, "column {} is {}, which has no order to sort by", in_quotes(column.name),
           type_name(column.type));
    }
    if (std::ranges::count(order, column.id) > 0) {
      fail(Code::invalid, "--sort-by names {} twice", in_quotes(column.name));
    }
    order.push_back(column.id);
  }
  return order;
}

void check_values_fit(const Snapshot& table, const Schema& after) {
  for (const Column& column : table.layout->schema.columns) {
    if (column.type.kind != Kind::int64 || !after.has(column.id) ||
        after.column(column.id).type.kind != Kind::float64) {
      continue;
    }
    const auto fits = [&](const Part* part) { return fits_float64(*part, column.id); };
    if (std::ranges::all_of(table.parts, fits)) continue;
    fail(Code::invalid,
         "column {} may have values beyond 2^53, which float64 would round; widen it to a decimal "
         "such as decimal(38,9), which keeps them all",
         in_quotes(column.name));
  }
}

bool propose_shape(const Snapshot& table, const Layout& layout, const TableSettings& settings,
                   Proposal& proposal) {
  if (layout != *table.layout) proposal.manifest.layout = std::make_shared<Layout>(layout);
  proposal.settings = settings;
  return proposal.manifest.layout || settings != table.commit.settings;
}

bool propose_annotations(const TableVersion& table, Annotations wanted, const Schema& schema,
                         Proposal& proposal) {
  Annotations changes = changes_between(*table.annotations(), fitted_to(std::move(wanted), schema));
  if (changes.empty()) return false;
  proposal.manifest.annotations = std::make_shared<Annotations>(std::move(changes));
  return true;
}

TableSettings fitted_to(TableSettings settings, const Schema& schema) {
  std::erase_if(settings.sort_by,
                [&](ColumnId id) { return !schema.has(id) || is_nested(schema.column(id).type); });
  return settings;
}

}  // namespace hh
