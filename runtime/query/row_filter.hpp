#pragma once

#include <cstdint>
#include <vector>

#include "runtime/model/types/arrow_bridge.hpp"
#include "runtime/query/predicate.hpp"

namespace hh {

// The positions of the rows for which `where` is false or NULL. `rows` are in `schema`.
std::vector<std::uint32_t> rows_not_matching(const Predicate& where, const Schema& schema,
                                             const Batch& rows);

// Throws `invalid` if a row is outside --replace-where.
void check_replaceable(const Predicate& replaces, const Schema& schema, const Batch& rows);

}  // namespace hh
