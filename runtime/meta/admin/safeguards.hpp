// Rules that hold after every change of the directory, whichever it was.
#pragma once

#include "runtime/meta/access/directory.hpp"

namespace hh {

// Whoever makes a token sees its secret, so it must not outlast the maker's own rights. Removes
// those whose makers have gone, or are no longer administrators and made them for someone else.
// Gives their number.
std::size_t end_orphaned_tokens(Directory& directory);

// Throws `conflict` if the change would leave no one able to manage the cluster, or a project.
void check_no_one_is_locked_out(const Directory& before, const Directory& after,
                                std::int64_t now_ms);

}  // namespace hh
