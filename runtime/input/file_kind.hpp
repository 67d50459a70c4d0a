#pragma once

#include "runtime/input/source.hpp"

namespace hh {

// Throws `invalid` if the first bytes or the extension show a format that is not delimited text.
void refuse_other_formats(Source& source);

}  // namespace hh
