// Chooses, for a set of values, the quickest way to test a column against it. Arrow's compute
// kernels would not do: they order NaN differently, and make a whole array for every step.
#pragma once

#include "runtime/query/column_window.hpp"
#include "runtime/query/condition.hpp"

namespace hh {

// The sieve refers to `test`, which must outlive it.
ValueSieve set_sieve(const SetTest<Int128>& test);
ValueSieve set_sieve(const SetTest<std::string>& test);

}  // namespace hh
