// What holds after every change of the directory, whichever it is. Each looks at all users only if
// the change can have made that necessary.
#pragma once

#include "runtime/meta/access/directory.hpp"

namespace hh {

// A token's `made_by`, if it was made in a session. It then ends with that user, not that session.
inline std::string maker_who_signed_in(const std::string& user) { return "@" + user; }

// A token ends with the one that made it, and with its maker's right to make it. Gives how many.
std::size_t end_orphaned_tokens(const Directory& before, Directory& after);

// So that replication does not bring back a token that came from another cluster and ended here.
void remember_ended_copies(const Directory& before, Directory& after);

// Throws `conflict` if the cluster loses its last administrator, or a project its last owner.
void check_no_one_is_locked_out(const Directory& before, const Directory& after,
                                std::int64_t now_ms);

}  // namespace hh
