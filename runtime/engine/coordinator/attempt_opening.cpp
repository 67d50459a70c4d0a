#include "runtime/engine/coordinator/attempt_opening.hpp"

namespace hh {

Message<wire::OpenAttempt> attempt_opening(const Transaction& transaction, AttemptId attempt,
                                           const Participants& participants, bool with_ring) {
  const Transaction::Target& target = transaction.target();
  std::vector<NodeId> live(participants.nodes.size());
  std::ranges::transform(participants.nodes, live.begin(), &Member::id);
  std::vector<NodeId> absent;
  for (const Member& member : participants.ring->members) {
    if (std::ranges::count(live, member.id) == 0) absent.push_back(member.id);
  }
  return Message<wire::OpenAttempt>::build([&](wire::OpenAttempt::Builder out) {
    encode(target.table, out.initTable());
    encode(transaction.id(), out.initTransaction());
    encode(attempt, out.initAttempt());
    encode(*target.layout, out.initLayout());
    out.setReplaceWhere({target.replace_where.c_str(), target.replace_where.size()});
    out.setUser(target.user);
    out.setProject(target.name.project);
    out.setDigestRows(target.digests_rows);
    out.setNumberRows(!target.user.empty() && !target.layout->primary_key.empty());
    out.setBoxes(participants.upgraded);
    out.setRingRevision(participants.ring->revision);
    encode_all(absent, out.initAbsent(absent.size()));
    if (!with_ring) return;
    encode(*participants.ring, out.initRing());
    encode_all(live, out.initLive(live.size()));
  });
}

Attempt attempt_as_seen_by(NodeId node, const Transaction& transaction, AttemptId attempt,
                           const Participants& participants) {
  const auto opening = attempt_opening(transaction, attempt, participants, true);
  return {opening.get(), node, *participants.ring};
}

}  // namespace hh
