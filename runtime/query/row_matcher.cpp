#include "runtime/query/row_matcher.hpp"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "runtime/base/little_endian.hpp"
#include "runtime/model/types/arrow_bridge.hpp"
#include "runtime/query/sieves.hpp"

namespace hh {
namespace {

bool has_candidates(RowMask mask) { return std::memchr(mask.data(), 1, mask.size()) != nullptr; }

void strike_nulls(const ColumnWindow& column, RowMask mask) {
  if (!column.may_have_nulls()) return;
  MaskSpace valid;
  column.unpack_validity({valid.data(), mask.size()});
  for (std::size_t row = 0; row < mask.size(); ++row) mask[row] &= valid[row];
}

void sift_column(const ColumnWindow& column, const ValueSieve& sieve, bool accepts_null,
                 RowMask mask) {
  if (!accepts_null || !column.may_have_nulls()) {
    strike_nulls(column, mask);
    sieve(column, mask);
    return;
  }
  MaskSpace nulls;
  std::ranges::copy(mask, nulls.begin());
  strike_nulls(column, mask);
  for (std::size_t row = 0; row < mask.size(); ++row) nulls[row] ^= mask[row];
  sieve(column, mask);
  for (std::size_t row = 0; row < mask.size(); ++row) mask[row] |= nulls[row];
}

void append_candidates(RowMask mask, std::size_t first_row, std::vector<std::uint32_t>& rows) {
  if (!has_candidates(mask)) return;
  std::array<std::uint32_t, window_rows> found;
  std::size_t count = 0;
  const auto add = [&](std::size_t from, std::size_t end) {
    for (std::size_t row = from; row < end; ++row) {
      found[count] = static_cast<std::uint32_t>(first_row + row);
      count += mask[row];
    }
  };
  std::size_t row = 0;
  for (; row + 8 <= mask.size(); row += 8) {
    if (load_as<std::uint64_t>(&mask[row]) != 0) add(row, row + 8);
  }
  add(row, mask.size());
  rows.insert(rows.end(), found.data(), found.data() + count);
}

}  // namespace

RowMatcher::RowMatcher(const Condition& condition, std::vector<TestedColumn> columns)
    : columns_(std::move(columns)), sieve_(sieve_for(condition)) {}

std::size_t RowMatcher::position_of(const TestedColumn& column) const {
  return static_cast<std::size_t>(std::ranges::find(columns_, column.id, &TestedColumn::id) -
                                  columns_.begin());
}

RowMatcher::Sieve RowMatcher::sieve_for(const Condition& condition) const {
  const auto on_column = [&](const TestedColumn& column, ValueSieve sieve, bool accepts_null) {
    return Sieve([at = position_of(column), sieve = std::move(sieve), accepts_null](
                     const arrow::ArrayDataVector& columns, std::size_t first_row, RowMask mask) {
      sift_column({*columns[at], first_row}, sieve, accepts_null, mask);
    });
  };
  const auto for_set = [&]<class Edge>(const SetTest<Edge>& test) {
    return on_column(test.column, set_sieve(test), test.accepts_null);
  };
  const auto for_like = [&](const LikeTest& test) {
    const auto sieve = [&test](const ColumnWindow& column, RowMask mask) {
      keep_rows(mask, [&, text = column.strings()](std::size_t row) {
        return test.pattern.matches(text(row)) != test.negated;
      });
    };
    return on_column(test.column, sieve, false);
  };
  const auto for_pair = [&](const PairTest& test) {
    return Sieve([&test, a = position_of(test.left), b = position_of(test.right)](
                     const arrow::ArrayDataVector& columns, std::size_t first_row, RowMask mask) {
      const ColumnWindow left(*columns[a], first_row);
      const ColumnWindow right(*columns[b], first_row);
      strike_nulls(left, mask);
      strike_nulls(right, mask);
      sift_pairs(test, left, right, mask);
    });
  };
  const auto for_junction = [&](const Junction& junction) { return junction_sieve(junction); };
  return std::visit(TestCases{for_set, for_like, for_pair, for_junction}, condition.test);
}

RowMatcher::Sieve RowMatcher::junction_sieve(const Junction& junction) const {
  std::vector<Sieve> parts;
  parts.reserve(junction.parts.size());
  for (const Condition& part : junction.parts) parts.push_back(sieve_for(part));
  if (!junction.any) {
    return [parts = std::move(parts)](const auto& columns, std::size_t first_row, RowMask mask) {
      for (const Sieve& part : parts) {
        if (has_candidates(mask)) part(columns, first_row, mask);
      }
    };
  }
  return [parts = std::move(parts)](const auto& columns, std::size_t first_row, RowMask mask) {
    // On the heap, since junctions nest.
    std::vector<std::uint8_t> space(2 * mask.size());
    const RowMask undecided = RowMask(space).first(mask.size());
    const RowMask accepted = RowMask(space).last(mask.size());
    std::ranges::copy(mask, undecided.begin());
    for (const Sieve& part : parts) {
      if (!has_candidates(undecided)) break;
      std::ranges::copy(undecided, accepted.begin());
      part(columns, first_row, accepted);
      for (std::size_t row = 0; row < mask.size(); ++row) undecided[row] ^= accepted[row];
    }
    for (std::size_t row = 0; row < mask.size(); ++row) mask[row] ^= undecided[row];
  };
}

void RowMatcher::check_columns(const arrow::RecordBatch& batch) const {
  bool fits = batch.num_columns() == std::ssize(columns_);
  for (std::size_t i = 0; fits && i < columns_.size(); ++i) {
    const arrow::ArrayData& data = *batch.column_data()[i];
    fits = data.type->Equals(*to_arrow(columns_[i].type)) && data.length == batch.num_rows();
  }
  if (!fits) {
    fail(Code::internal, "a filter was given other columns than its own: {}",
         batch.schema()->ToString());
  }
}

std::vector<std::uint32_t> RowMatcher::matching_rows(const arrow::RecordBatch& batch) const {
  check_columns(batch);
  const auto total = static_cast<std::size_t>(batch.num_rows());
  std::vector<std::uint32_t> rows;
  MaskSpace space;
  for (std::size_t first_row = 0; first_row < total; first_row += window_rows) {
    const RowMask mask(space.data(), std::min(window_rows, total - first_row));
    std::ranges::fill(mask, 1);
    sieve_(batch.column_data(), first_row, mask);
    append_candidates(mask, first_row, rows);
  }
  return rows;
}

}  // namespace hh
