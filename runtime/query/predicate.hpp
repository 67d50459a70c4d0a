#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/model/table/part.hpp"

namespace hh {

// For ColumnStats::nulls and ::nans where the statistics do not say.
constexpr std::uint64_t unknown_count = std::numeric_limits<std::uint64_t>::max();

struct BoundFilter;
struct Condition;

// A --where expression bound to a schema. Immutable, cheap to copy and thread-safe.
class Predicate {
 public:
  Predicate() = default;  // True for every row.
  // Blank text is true for every row. Throws `invalid`, naming the place and the cause.
  static Predicate parse(std::string_view text, const Schema& schema);

  // True where each of `columns`, which are flat, has a value that it has in `rows`.
  static Predicate among(const Schema& columns, const arrow::RecordBatch& rows);

  // If so, no row needs testing. False is no proof that some row fails.
  bool is_always_true() const;

  // The columns that decide a match, in the schema's order. None if the answer is a constant.
  const std::vector<ColumnId>& columns() const;

  // The buckets of `key` that can hold a matching row, ascending; nullopt if any can.
  std::optional<std::vector<Bucket>> buckets(const Key& key) const;

  // False only if the part's box or statistics prove that no row matches.
  bool may_match(const Layout& layout, const Part& part) const;

  // False only if `stats` prove that none of `rows` rows matches. Nothing is assumed about a
  // column that `stats` leaves out. Allocates nothing, so it suits a call per page.
  bool may_match(std::span<const ColumnStats> stats, std::uint64_t rows) const;

  // The positions of the matching rows, ascending. `batch` has exactly columns(), in that order.
  std::vector<std::uint32_t> matching_rows(const arrow::RecordBatch& batch) const;

 private:
  static Predicate of(Condition condition, const Schema& schema);

  std::shared_ptr<const BoundFilter> filter_;  // Null: true for every row.
};

}  // namespace hh
