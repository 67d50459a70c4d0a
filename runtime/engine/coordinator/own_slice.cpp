#include "runtime/engine/coordinator/own_slice.hpp"

#include <algorithm>

#include "runtime/model/ring/placement.hpp"

namespace hh {

const Member& OwnAttempt::reader_of(const Layout& layout, const Part& part) const {
  const auto ranked = ranked_nodes(*participants.ring, layout, part);
  const auto best = std::ranges::find_first_of(ranked, participants.nodes, {}, {}, &Member::id);
  return participants.ring->member(*best);
}

Future<AttemptId> write_own_slice(Transaction& transaction,
                                  std::function<Future<>(OwnAttempt&)> work) {
  constexpr int most_tries = 3;
  const std::uint32_t slice = transaction.new_own_slice();
  for (int tries = 1;; ++tries) {
    try {
      auto begun = co_await transaction.begin_attempt(slice);
      OwnAttempt attempt{begun.first, std::move(begun.second)};
      co_await work(attempt);
      const auto finished =
          transaction.finish_attempt(attempt.id, attempt.records, std::move(attempt.rewritten));
      co_await finished;
      co_return attempt.id;
    } catch (const Error& error) {
      if (error.code() != Code::unavailable || tries == most_tries) throw;
    }
    transaction.discard_attempts_of(slice);
  }
}

}  // namespace hh
