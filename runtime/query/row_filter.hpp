#pragma once

#include <cstdint>
#include <vector>

#include "runtime/model/types/arrow_bridge.hpp"
#include "runtime/query/predicate.hpp"

namespace hh {

// Throws `invalid` if a row is outside --replace-where.
void check_replaceable(const Predicate& replaces, const Schema& schema, const Batch& rows);
// Throws `invalid` if a row has a NULL in the primary key.
void check_primary_key(const Layout& layout, const arrow::RecordBatch& rows);

}  // namespace hh
