#include "runtime/query/predicate.hpp"

#include <arrow/record_batch.h>

#include <set>

#include "runtime/model/types/take_rows.hpp"
#include "runtime/query/parser.hpp"
#include "runtime/query/pruning.hpp"
#include "runtime/query/row_matcher.hpp"

namespace hh {
namespace {

void collect_columns(const Condition& condition, std::set<ColumnId>& ids) {
  std::visit(TestCases{[&](const Junction& junction) {
                         for (const Condition& part : junction.parts) collect_columns(part, ids);
                       },
                       [&](const PairTest& test) { ids.insert({test.left.id, test.right.id}); },
                       [&](const auto& test) { ids.insert(test.column.id); }},
             condition.test);
}

std::vector<TestedColumn> tested_columns(const Condition& condition, const Schema& schema) {
  std::set<ColumnId> ids;
  collect_columns(condition, ids);
  std::vector<TestedColumn> columns;
  for (const Column& column : schema.columns) {
    if (ids.contains(column.id)) columns.push_back({column.id, column.type});
  }
  return columns;
}

}  // namespace

struct BoundFilter {
  BoundFilter(Condition parsed, const std::vector<TestedColumn>& tested)
      : condition(std::move(parsed)), matcher(condition, tested) {
    for (const TestedColumn& column : tested) columns.push_back(column.id);
  }
  BoundFilter(const BoundFilter&) = delete;  // `matcher` points into `condition`.
  BoundFilter& operator=(const BoundFilter&) = delete;

  Condition condition;
  RowMatcher matcher;
  std::vector<ColumnId> columns;
};

Predicate Predicate::parse(std::string_view text, const Schema& schema) {
  return of(parse_filter(text, schema), schema);
}

Predicate Predicate::among(const Schema& columns, const arrow::RecordBatch& rows) {
  std::vector<Condition> tests;
  tests.reserve(columns.columns.size());
  for (int i = 0; i < rows.num_columns(); ++i)
    tests.push_back(values_condition(columns.columns.at(i), *rows.column(i)));
  return of(join_conditions(false, std::move(tests)), columns);
}

Predicate Predicate::of(Condition condition, const Schema& schema) {
  Predicate predicate;
  if (condition.constant().value_or(false)) return predicate;
  list_hashes(condition);
  const std::vector<TestedColumn> tested = tested_columns(condition, schema);
  predicate.filter_ = std::make_shared<const BoundFilter>(std::move(condition), tested);
  return predicate;
}

bool Predicate::is_always_true() const { return filter_ == nullptr; }

const std::vector<ColumnId>& Predicate::columns() const {
  static const std::vector<ColumnId> none;
  return filter_ ? filter_->columns : none;
}

std::optional<std::vector<Bucket>> Predicate::buckets(const Key& key) const {
  if (!filter_) return std::nullopt;
  const std::vector<bool> possible = possible_buckets(filter_->condition, key);
  std::vector<Bucket> buckets;
  for (std::size_t b = 0; b < possible.size(); ++b) {
    if (possible[b]) buckets.push_back(static_cast<Bucket>(b));
  }
  if (buckets.size() == possible.size()) return std::nullopt;
  return buckets;
}

bool Predicate::may_match(const Layout& layout, const Part& part) const {
  if (!filter_) return true;
  if (part.box.cell.size() != layout.keys.size()) {
    fail(Code::corrupt, "part {} has {} buckets for {} keys", part.id.hex(), part.box.cell.size(),
         layout.keys.size());
  }
  // The box alone rules out most parts, and saves decoding their statistics.
  if (!may_hold(filter_->condition, {part.rows, {}, layout.keys, &part.box})) return false;
  const std::vector<ColumnStats> stats = part.stats.of(filter_->columns);
  return may_hold(filter_->condition, {part.rows, stats, layout.keys, &part.box});
}

bool Predicate::may_match(std::span<const ColumnStats> stats, std::uint64_t rows) const {
  return !filter_ || may_hold(filter_->condition, {rows, stats, {}, {}});
}

std::vector<std::uint32_t> Predicate::matching_rows(const arrow::RecordBatch& batch) const {
  if (filter_) return filter_->matcher.matching_rows(batch);
  return every_row(batch.num_rows());
}

}  // namespace hh
