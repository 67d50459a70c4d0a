// Seeded lists, structs and maps.
#pragma once

#include "test/runtime/parquet/sample_rows.hpp"

namespace hh::sample {

// Nested, and at most `depth` lists, structs and maps deep.
Type random_nested_type(int depth, Random& random);

// At every level the arrays start inside their buffers, and NULLs hide values. A list has up to
// `longest` elements. A map's keys differ if they are int32.
Array nested_column(Type type, std::int64_t rows, int longest, Random& random);

}  // namespace hh::sample
