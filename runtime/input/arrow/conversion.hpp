#pragma once

#include <arrow/type_fwd.h>

#include "runtime/input/values/lone_values.hpp"

namespace hh {

// The same values in to_arrow(type), all checked. Throws `invalid`, with the cause and remedy, if
// one would lose something. Unless the rules are strict, a time may lose its nanoseconds and a
// float its last digits.
std::shared_ptr<arrow::Array> convert(const std::shared_ptr<arrow::Array>& values, const Type& type,
                                      const ValueRules& rules);

}  // namespace hh
