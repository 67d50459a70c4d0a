#pragma once

#include "runtime/engine/coordinator/transaction.hpp"
#include "runtime/engine/write/attempt.hpp"

namespace hh {

// What every participant is told of an attempt. Without the ring, each goes by its own copy.
Message<wire::OpenAttempt> attempt_opening(const Transaction& transaction, AttemptId attempt,
                                           const Participants& participants, bool with_ring);

// What that participant makes of it.
Attempt attempt_as_seen_by(NodeId node, const Transaction& transaction, AttemptId attempt,
                           const Participants& participants);

}  // namespace hh
