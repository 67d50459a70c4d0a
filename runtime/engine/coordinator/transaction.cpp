#include "runtime/engine/coordinator/transaction.hpp"

#include <algorithm>

#include "runtime/base/text.hpp"
#include "runtime/engine/coordinator/attempt_opening.hpp"
#include "runtime/meta/catalog/permissions.hpp"
#include "runtime/meta/catalog/witnesses.hpp"
#include "runtime/model/ring/placement.hpp"

namespace hh {
namespace {

void check_copies(const std::vector<Part>& parts, const std::vector<Member>& nodes,
                  const std::vector<Future<Answer<wire::SealAttempt>>>& seals,
                  const Layout& layout) {
  std::map<std::pair<PartId, std::uint64_t>, std::vector<NodeId>> copies;
  for (std::size_t i = 0; i < seals.size(); ++i) {
    const auto answer = seals[i].take();
    for (const auto copy : answer.get().getCopies())
      copies[{decode_id<PartId>(copy.getPart()), copy.getBytes()}].push_back(nodes[i].id);
  }
  for (const Part& part : parts) {
    if (const auto& held = copies[{part.id, part.bytes}]; !has_enough_copies(layout, part, held)) {
      fail(Code::internal, "part {} has {} durable copies, not {}", part.id.hex(), held.size(),
           layout.replicas);
    }
  }
}

// Throws `unavailable` if fewer than `replicas` answer.
Future<Participants> find_participants(const Node& node, std::uint32_t replicas) {
  const ClusterView view = co_await node.membership.refresh();
  const std::vector<Member> listed = view.live_members();
  const auto pings = ping_each(node, listed);
  Participants found{view.ring, {}, 0};
  for (std::size_t i = 0; i < listed.size(); ++i) {
    if (const auto error = co_await failure_of(pings[i])) continue;
    found.nodes.push_back(listed[i]);
    const auto pong = pings[i].take();
    found.cores += pong.get().getCores();
    found.upgraded = found.upgraded && pong.get().getFormat() > 1;
  }
  if (found.nodes.size() < replicas) {
    fail(
        Code::unavailable,
        "the table keeps {} replicas, but only {} of {} nodes are up; start those that `hh status` "
        "shows as down",
        replicas, found.nodes.size(), view.ring->members.size());
  }
  co_return found;
}

Future<Answer<wire::OpenAttempt>> again_if_ring_is_needed(Peers& peers, Member node,
                                                          Future<Answer<wire::OpenAttempt>> open,
                                                          Message<wire::OpenAttempt> with_ring) {
  auto answer = co_await open;
  if (!answer.get().getNeedsRing()) co_return answer;
  const auto again = peers.call_each(std::vector{node}, with_ring).front();
  co_return co_await again;
}

// The nodes to try an attempt with next, if those that have opened it will not do. Others stand in
// for one whose disk is in trouble, as long as there are enough. Throws if there are too few.
std::optional<std::vector<Member>> better_nodes(
    const std::vector<Member>& nodes, const std::vector<Future<Answer<wire::OpenAttempt>>>& opens,
    std::uint32_t replicas) {
  std::vector<Member> opened;
  std::vector<Member> sound;
  std::optional<Error> failure;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (const auto& error = opens[i].error()) {
      if (error->code() != Code::unavailable) throw Error(*error);
      failure = error;
      continue;
    }
    opened.push_back(nodes[i]);
    if (!opens[i].take().get().getDiskInTrouble()) sound.push_back(nodes[i]);
  }
  if (failure && opened.size() < replicas) throw Error(*failure);
  std::vector<Member>& best = sound.size() >= replicas ? sound : opened;
  if (best.size() == nodes.size()) return std::nullopt;
  return std::move(best);
}

}  // namespace

Transaction::Transaction(const Node& node, Target target)
    : node_(node), target_(std::move(target)), id_(node.env.random.id<TransactionId>()) {}

Future<> Transaction::open() {
  return node_.catalog.open_lease(id_, target_.table, node_.self.id,
                                  node_.membership.last_known().ring->epoch,
                                  target_.change == Change::COMPACT);
}

void Transaction::discard_attempt(AttemptId attempt) {
  finished_.erase(attempt);
  if (const auto running = running_.extract(attempt)) {
    node_.peers.call_each<wire::DiscardAttempt>(
        running.mapped().participants.nodes, [&](auto out) { encode(attempt, out.initAttempt()); });
  }
}

void Transaction::discard_attempts_of(std::uint32_t slice) {
  for (auto it = running_.begin(); it != running_.end();) {
    const auto& [attempt, running] = *it++;
    if (running.slice == slice) discard_attempt(attempt);
  }
}

Future<std::pair<AttemptId, Participants>> Transaction::begin_attempt(std::uint32_t slice) {
  if (const bool open = co_await node_.catalog.has_lease(id_); !open) {
    fail(Code::unavailable, "the transaction lost its lease in ZooKeeper");
  }

  Participants participants = co_await find_participants(node_, target_.layout->replicas);
  if (!participants.upgraded && !target_.layout->primary_key.empty())
    co_await node_.membership.require_upgraded_nodes("a primary key");
  while (true) {
    const auto attempt = node_.env.random.id<AttemptId>();
    running_.emplace(attempt, Running{slice, participants});
    const auto opens = open_on(participants, attempt);
    for (const auto& open : opens) co_await failure_of(open);
    std::optional<std::vector<Member>> better;
    try {
      better = better_nodes(participants.nodes, opens, target_.layout->replicas);
    } catch (const Error&) {
      discard_attempt(attempt);
      throw;
    }
    if (!better) co_return std::pair(attempt, std::move(participants));
    discard_attempt(attempt);
    participants.nodes = std::move(*better);
  }
}

std::vector<Future<Answer<wire::OpenAttempt>>> Transaction::open_on(
    const Participants& participants, AttemptId attempt) {
  for (const Member& member : participants.nodes) involved_[member.id] = member;
  auto opens = node_.peers.call_each(
      participants.nodes, attempt_opening(*this, attempt, participants, !participants.upgraded));
  const auto with_ring = attempt_opening(*this, attempt, participants, true);
  for (std::size_t i = 0; i < opens.size(); ++i)
    opens[i] = again_if_ring_is_needed(node_.peers, participants.nodes[i], opens[i], with_ring);
  return opens;
}

void Transaction::require_running(AttemptId attempt) const {
  if (!running_.contains(attempt)) fail(Code::unavailable, "the attempt has ended");
}

const Participants& Transaction::participants(AttemptId attempt) const {
  require_running(attempt);
  return running_.at(attempt).participants;
}

void Transaction::add_stored_part(AttemptId attempt, Part part) {
  require_running(attempt);
  running_.at(attempt).stored.push_back(std::move(part));
}

Future<> Transaction::finish_attempt(AttemptId attempt, std::uint64_t records,
                                     std::vector<Part> rewritten) {
  require_running(attempt);
  const Running running = running_.at(attempt);
  const std::vector<Member>& nodes = running.participants.nodes;
  const auto name_attempt = [&](auto out) { encode(attempt, out.initAttempt()); };

  const auto flushes = node_.peers.call_each<wire::FlushAttempt>(nodes, name_attempt);
  co_await all_of(flushes);
  std::vector<Part> parts;
  RowsDigest digest;
  for (const auto& flush : flushes) {
    const auto answer = flush.take();
    for (const auto part : answer.get().getParts()) parts.push_back(decode(part));
    digest.add({answer.get().getDigestedRows(), answer.get().getDigestSum()});
  }
  if (total_rows(parts) != records) {
    discard_attempt(attempt);
    fail(Code::internal, "{} rows were sent but {} were written; nothing was committed",
         format_count(records), format_count(total_rows(parts)));
  }

  std::ranges::move(rewritten, std::back_inserter(parts));
  std::ranges::copy(running.stored, std::back_inserter(parts));
  const auto seals = node_.peers.call_each<wire::SealAttempt>(nodes, name_attempt);
  co_await all_of(seals);
  check_copies(parts, nodes, seals, *target_.layout);
  std::ranges::stable_sort(parts, {}, &Part::box);
  running_.erase(attempt);
  finished_.try_emplace(attempt, Finished{running.slice, std::move(parts), digest});
}

std::vector<Part> Transaction::parts_of(const std::vector<AttemptId>& attempts) const {
  std::map<std::uint32_t, const std::vector<Part>*> by_slice;
  for (const AttemptId attempt : attempts) {
    const auto found = finished_.find(attempt);
    if (found == finished_.end()) fail(Code::invalid, "attempt {} is not finished", attempt.hex());
    if (!by_slice.emplace(found->second.slice, &found->second.parts).second) {
      fail(Code::invalid, "the commit names slice {} twice", found->second.slice);
    }
  }
  std::vector<Part> all;
  for (const auto& [slice, parts] : by_slice) all.insert(all.end(), parts->begin(), parts->end());
  return all;
}

std::map<PartId, std::uint32_t> Transaction::slices_of_parts() const {
  std::map<PartId, std::uint32_t> slices;
  for (const auto& [attempt, finished] : finished_) {
    for (const Part& part : finished.parts) slices[part.id] = finished.slice;
  }
  return slices;
}

Proposal Transaction::propose(const std::vector<AttemptId>& attempts) const {
  const Change change = target_.change;
  Proposal proposal{
      .name = target_.name,
      .change = change,
      .manifest = {.table = target_.table,
                   .transaction = id_,
                   .layout = target_.sets_layout ? target_.layout : nullptr,
                   .added = parts_of(attempts),
                   .removes_all = change == Change::RESHARD || change == Change::OVERWRITE},
      .layout_version = target_.layout_version,
      .replicas = target_.layout->replicas,
      .terms = target_.terms,
      .settings = target_.settings};
  Manifest& manifest = proposal.manifest;
  RowsDigest digest;
  for (const AttemptId attempt : attempts) digest.add(finished_.at(attempt).digest);
  // A node that has yet to be upgraded digests nothing.
  if (target_.digests_rows && digest.rows == total_rows(manifest.added))
    manifest.rows_digest = digest.text();
  for (const auto& [id, receipt] : imported_ids_) manifest.ids_added.push_back(receipt);
  return proposal;
}

Future<Committed> Transaction::commit(Committer& committer, Proposal proposal) const {
  Participants participants = co_await find_participants(node_, proposal.replicas);
  proposal.nodes = std::move(participants.nodes);
  co_await keep_in_touch(node_);
  if (!proposal.manifest.ids_added.empty() || !proposal.manifest.ids_removed.empty())
    co_await node_.membership.require_upgraded_nodes("a rollback or import of publish ids");
  if (proposal.needs_upgraded_nodes)
    co_await node_.membership.require_upgraded_nodes("this change of a column's type");
  const bool all_said_so =
      participants.upgraded && proposal.nodes.size() == node_.membership.last_known().live.size();
  if (proposal.manifest.format() > 1 && !all_said_so)
    co_await node_.membership.require_upgraded_nodes(
        "storing sorted copies, primary keys or parts that span buckets");
  // The pings have renewed the other readings.
  if (node_.time->is_disputed()) co_await read_zookeepers_clock(node_);
  co_return co_await committer.commit(std::move(proposal));
}

Future<> Transaction::close() {
  co_await node_.catalog.revoke_lease(id_);
  std::vector<Member> nodes;
  nodes.reserve(involved_.size());
  for (const auto& [id, member] : involved_) nodes.push_back(member);
  // A node that misses this finds out from ZooKeeper.
  const auto closes = all_of(node_.peers.call_each<wire::CloseTransaction>(
      nodes, [&](auto out) { encode(id_, out.initTransaction()); }));
  co_await failure_of(closes);
}

}  // namespace hh
