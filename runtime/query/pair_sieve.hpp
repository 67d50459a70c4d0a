// Compares two columns, row by row.
#pragma once

#include "runtime/query/column_window.hpp"
#include "runtime/query/condition.hpp"

namespace hh {

// Strikes out the rows whose values fail the test. NULLs are the caller's business.
void sift_pairs(const PairTest& test, const ColumnWindow& left, const ColumnWindow& right,
                RowMask mask);

}  // namespace hh
