// Checking metadata against a JSON Schema. A schema can recurse or backtrack without end, so that
// is done in a side process.
#pragma once

#include "apps/node/api/api.hpp"

namespace hh {

// Throws `invalid` if it has a schema that is unsound, or data that does not fit that.
void check_against_schema(Api& api, const Annotation& annotation);

int run_schema_task(const Json& task);

}  // namespace hh
