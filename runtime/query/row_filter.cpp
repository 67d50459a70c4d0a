#include "runtime/query/row_filter.hpp"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <algorithm>
#include <iterator>

#include "runtime/base/text.hpp"
#include "runtime/model/types/take_rows.hpp"

namespace hh {

namespace {

// For which `where` is false or NULL.
std::vector<std::uint32_t> rows_not_matching(const Predicate& where, const Schema& schema,
                                             const Batch& rows) {
  std::vector<int> tested;
  for (const ColumnId id : where.columns()) tested.push_back(static_cast<int>(schema.index_of(id)));
  const auto matching = where.matching_rows(*unwrap(rows->SelectColumns(tested)));
  const std::vector<std::uint32_t> all = every_row(rows->num_rows());
  std::vector<std::uint32_t> others;
  std::ranges::set_difference(all, matching, std::back_inserter(others));
  return others;
}

}  // namespace

void check_primary_key(const Layout& layout, const arrow::RecordBatch& rows) {
  for (const ColumnId id : layout.primary_key) {
    if (rows.column(static_cast<int>(layout.schema.index_of(id)))->null_count() == 0) continue;
    fail(Code::invalid,
         "column {} is in the primary key, but a row has NULL there; nothing was committed",
         in_quotes(layout.schema.column(id).name));
  }
}

void check_replaceable(const Predicate& replaces, const Schema& schema, const Batch& rows) {
  if (replaces.is_always_true()) return;
  const std::vector<std::uint32_t> outside = rows_not_matching(replaces, schema, rows);
  if (outside.empty()) return;
  std::string values;
  for (const ColumnId id : replaces.columns()) {
    const auto column = rows->column(static_cast<int>(schema.index_of(id)));
    const auto value = unwrap(column->GetScalar(outside.front()));
    values += fmt::format("{} {} is {}", values.empty() ? " where" : " and",
                          in_quotes(schema.column(id).name),
                          value->is_valid ? in_quotes(value->ToString()) : "NULL");
  }
  fail(Code::invalid,
       "the input has a row{}, which is outside --replace-where; widen the predicate, or leave "
       "such rows out. Nothing was committed",
       values);
}

}  // namespace hh
