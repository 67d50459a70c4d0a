// The quickest ways to test a column against a set of values, or against another column. Arrow's
// kernels would not do: they order NaN differently, and make a whole array for every step.
#pragma once

#include "runtime/query/column_window.hpp"
#include "runtime/query/condition.hpp"

namespace hh {

// The sieve refers to `test`, which must outlive it.
ValueSieve set_sieve(const SetTest<Int128>& test);
ValueSieve set_sieve(const SetTest<std::string>& test);

// Compares two columns, row by row.
// Strikes out the rows whose values fail the test. NULLs are the caller's business.
void sift_pairs(const PairTest& test, const ColumnWindow& left, const ColumnWindow& right,
                RowMask mask);

}  // namespace hh
