#pragma once

#include "runtime/engine/coordinator/transaction.hpp"

namespace hh {

// What every participant is told of an attempt. Without the ring, each goes by its own copy.
Message<wire::OpenAttempt> attempt_opening(const Transaction& transaction, AttemptId attempt,
                                           const Participants& participants, bool with_ring);

}  // namespace hh
