// Slices of a transaction whose rows come from the table itself, not from a client.
#pragma once

#include <functional>

#include "runtime/engine/coordinator/transaction.hpp"

namespace hh {

constexpr std::uint64_t own_slice_bytes = 4 * gib;  // The most that a failure repeats.

// One attempt at such a slice.
struct OwnAttempt {
  AttemptId id;
  Participants participants;
  std::uint64_t records = 0;  // For finish_attempt().
  std::vector<Part> rewritten;

  const Member& reader_of(const Layout& layout, const Part& part) const;
};

// Runs `work` in a new attempt, and finishes that. Starts again if a node fails meanwhile.
Future<AttemptId> write_own_slice(Transaction& transaction,
                                  std::function<Future<>(OwnAttempt&)> work);

}  // namespace hh
