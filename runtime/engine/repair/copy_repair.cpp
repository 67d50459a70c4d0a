#include "runtime/engine/repair/copy_repair.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "runtime/engine/write/leftovers.hpp"
#include "runtime/meta/catalog/metadata_store.hpp"
#include "runtime/model/ring/placement.hpp"

namespace hh {
namespace {

constexpr Duration survey_interval = std::chrono::minutes(10);
constexpr Duration warning_interval = std::chrono::minutes(1);
constexpr Duration round_time{1000};  // A round ends about then, to look at the ring again.
constexpr std::size_t fetches_at_once = 4;
constexpr std::size_t drops_at_once = 64;
constexpr int longest_pause_log2_s = 6;

}  // namespace

void CopyRepair::review_cluster(Duration grace) {
  const ClusterView view = node_.membership.last_known();
  const Instant now = node_.env.clock.now();
  std::map<NodeId, Instant> down;
  std::set<NodeId> gone;
  for (const Member& member : view.ring->members) {
    if (view.live.contains(member.id) || member.id == node_.self.id) continue;
    down[member.id] = down_since_.contains(member.id) ? down_since_.at(member.id) : now;
    if (now - down[member.id] >= grace) gone.insert(member.id);
  }
  if (view.live != view_.live) {
    for (auto& [id, lack] : lacking_) lack.retry_at = {};
  }
  if (std::exchange(stale_, false) || view.ring->epoch != view_.ring->epoch || gone != gone_ ||
      now > next_survey_) {
    next_survey_ = now + survey_interval;
    surveyed_.clear();
    lacking_.clear();
    surplus_.clear();
  }
  view_ = view;
  down_since_ = std::move(down);
  gone_ = std::move(gone);
}

CopyRepair::Role CopyRepair::role_for(const StoredPart& copy) const {
  const Layout& layout = *copy.table->layout;
  const auto has_me = [&](const std::vector<NodeId>& nodes) {
    return std::ranges::count(nodes, node_.self.id) > 0;
  };
  if (has_me(wanted_nodes(*view_.ring, layout, copy.part))) return Role::wanted;
  if (gone_.empty()) return Role::none;
  std::set<NodeId> present;
  for (const Member& member : view_.ring->members) {
    if (!gone_.contains(member.id)) present.insert(member.id);
  }
  return has_me(wanted_among(*view_.ring, layout, copy.part, present)) ? Role::stand_in
                                                                       : Role::none;
}

Future<bool> CopyRepair::round(const std::map<TableId, Version>& tables, Duration grace) {
  review_cluster(grace);
  for (const auto& [table, version] : tables) {
    if (surveyed_[table].version >= version) continue;
    const auto surveyed = survey(table, version);
    if (const auto error = co_await failure_of(surveyed)) {
      spdlog::debug("table {} cannot be repaired yet: {}", table.hex(), error->what());
    }
  }
  const std::vector<StoredPart> suspects = node_.notes->take_suspects();
  for (const StoredPart& copy : suspects) co_await examine(copy);

  bool progress = co_await fetch_some();
  for (auto it = surplus_.begin(); it != surplus_.end();) {
    const auto dropped = drop_some(it->first);
    if (const auto error = co_await failure_of(dropped); !error) progress |= dropped.take();
    it = it->second.empty() ? surplus_.erase(it) : std::next(it);
  }
  co_return progress;
}

// Only the commits that are new to it, so that a commit costs what it adds.
Future<> CopyRepair::survey(TableId table, Version newest) {
  const HistoryRef history = co_await node_.histories.load(table, newest);
  Surveyed& done = surveyed_[table];
  done.version = std::max(done.version, Version{raw(history->first()) - 1});
  for (; done.version < newest; done.version = next(done.version)) {
    const Version version = next(done.version);
    std::vector<StoredPart> parts;
    std::vector<std::pair<Role, bool>> findings;
    co_await run_on(node_.env.writing, [&] {
      remove_unneeded(node_, *history, table, history->commit(version).transaction);
      parts = parts_added(*history, version);
      for (const StoredPart& copy : parts)
        findings.emplace_back(role_for(copy), files_.exists(copy));
    });
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const auto [role, held] = findings[i];
      const PartId id = parts[i].part.id;
      if (held) done.bytes += parts[i].part.bytes;
      if (!history->is_needed(id)) continue;  // The sweeper removes it.
      if (role == Role::none && held) {
        surplus_[{table, version}].push_back(std::move(parts[i]));
      } else if (role != Role::none && (!held || is_damaged(id))) {
        lacking_.emplace(id, Lack{std::move(parts[i])});
      }
    }
  }
}

Future<std::optional<Error>> CopyRepair::examine(StoredPart copy) {
  auto fault = co_await files_.verify(copy);
  const PartId id = copy.part.id;
  // A newer format is seen only past the manifest's checksum, so this is the file that it lists.
  if (!fault || fault->code() == Code::unsupported) {
    damaged_.erase(id);
    co_return fault;
  }
  if (fault->code() != Code::not_found && damaged_.insert(id).second) {
    ++node_.counters->damaged_copies;
    spdlog::warn("part {} of {} is damaged here: {}", id.hex(), copy.table->commit.name.full(),
                 fault->what());
  }
  if (role_for(copy) != Role::none) lacking_.emplace(id, Lack{std::move(copy)});
  co_return fault;
}

Future<bool> CopyRepair::fetch_some() {
  const Instant start = node_.env.clock.now();
  bool progress = false;
  for (auto next_up = lacking_.begin();
       next_up != lacking_.end() && node_.env.clock.now() - start < round_time;) {
    std::vector<Future<bool>> fetches;
    while (next_up != lacking_.end() && fetches.size() < fetches_at_once) {
      const auto& [id, lack] = *next_up++;
      if (lack.retry_at <= start) fetches.push_back(fetch(id));
    }
    for (const auto& fetched : fetches) {
      const bool done = co_await fetched;
      progress |= done;
    }
  }
  co_return progress;
}

Future<bool> CopyRepair::fetch(PartId part) {
  Lack& lack = lacking_.at(part);
  const auto fetched = fetch_unless_vacuumed(lack.copy);
  if (const auto error = co_await failure_of(fetched)) {
    if (const Instant now = node_.env.clock.now(); now >= next_warning_) {
      spdlog::warn("cannot repair: {}", error->what());
      next_warning_ = now + warning_interval;
    }
    const int pause_s = 1 << std::min(lack.failures++, longest_pause_log2_s);
    lack.retry_at = node_.env.clock.now() + std::chrono::seconds(pause_s);
    co_return false;
  }
  if (damaged_.erase(part) == 0 && fetched.take()) {
    surveyed_[lack.copy.table_id()].bytes += lack.copy.part.bytes;
  }
  lacking_.erase(part);
  co_return true;
}

// A node that has yet to sweep may still offer rows that were erased here.
Future<bool> CopyRepair::fetch_unless_vacuumed(const StoredPart& copy) {
  const HistoryRef history =
      co_await node_.histories.load(copy.table_id(), copy.table->commit.version);
  if (!history->is_needed(copy.part.id)) co_return false;
  co_await files_.fetch(copy);
  co_return true;
}

// Leaves in `copies` those that every wanted holder confirms.
Future<> CopyRepair::keep_confirmed(CommitKey commit, std::vector<StoredPart>& copies,
                                    bool verify) {
  std::map<NodeId, std::vector<PartId>> questions;
  std::map<PartId, std::size_t> unconfirmed;
  for (const StoredPart& copy : copies) {
    const auto wanted = wanted_nodes(*view_.ring, *copy.table->layout, copy.part);
    unconfirmed[copy.part.id] = wanted.size();
    if (!std::ranges::all_of(wanted, [&](NodeId id) { return view_.live.contains(id); })) continue;
    for (const NodeId id : wanted) questions[id].push_back(copy.part.id);
  }
  std::vector<Future<Answer<wire::ConfirmCopies>>> answers;
  answers.reserve(questions.size());
  for (const auto& question : questions) {
    answers.push_back(
        node_.peers.call<wire::ConfirmCopies>(view_.ring->member(question.first), [&](auto out) {
          out.setEpoch(view_.ring->epoch);
          encode(commit.first, out.initTable());
          out.setVersion(raw(commit.second));
          encode_all(question.second, out.initParts(question.second.size()));
          out.setVerify(verify);
        }));
  }
  for (const auto& answer : answers) {
    if (const auto error = co_await failure_of(answer)) continue;
    const auto reply = answer.take();
    for (const auto id : reply.get().getParts()) --unconfirmed[decode_id<PartId>(id)];
  }
  std::erase_if(copies, [&](const StoredPart& copy) { return unconfirmed[copy.part.id] > 0; });
}

Future<bool> CopyRepair::drop_some(CommitKey commit) {
  std::vector<StoredPart>& surplus = surplus_.at(commit);
  std::vector<StoredPart> going = surplus;
  // First cheaply, or holders would read their copies again and again while one still lacks its
  // own.
  co_await keep_confirmed(commit, going, false);
  going.resize(std::min(going.size(), drops_at_once));
  co_await keep_confirmed(commit, going, true);

  for (const StoredPart& copy : going) {
    // In a later epoch this node may have confirmed the copy to others, who then dropped theirs.
    if (node_.membership.last_known().ring->epoch != view_.ring->epoch) co_return false;
    const PartId id = copy.part.id;
    dropping_.insert(id);
    const auto removed = files_.remove(copy);
    const auto error = co_await failure_of(removed);
    dropping_.erase(id);
    if (error) throw Error(*error);
    damaged_.erase(id);
    surveyed_[commit.first].bytes -= copy.part.bytes;
    std::erase_if(surplus, [&](const StoredPart& each) { return each.part.id == id; });
  }
  co_return !going.empty();
}

Future<std::vector<PartId>> CopyRepair::confirm(wire::ConfirmCopies::Reader request) {
  const Version version{request.getVersion()};
  const HistoryRef history =
      co_await node_.histories.load(decode_id<TableId>(request.getTable()), version);
  const auto ring = node_.membership.last_known().ring;
  if (ring->epoch != request.getEpoch()) fail(Code::conflict, "the ring has changed");

  std::set<PartId> asked;
  for (const auto id : request.getParts()) asked.insert(decode_id<PartId>(id));
  std::erase_if(asked, [&](PartId id) { return dropping_.contains(id) || is_damaged(id); });
  const auto held = co_await run_on(node_.env.writing, [&] {
    const Commit commit = history->commit(std::max(version, history->first()));
    if (!MetadataStore(node_.env, node_.folder).commit(commit.table, commit.version))
      fail(Code::unavailable, "{} has yet to store version {}", node_.self.name, raw(version));
    std::vector<StoredPart> parts;
    for (const PartId id : asked) {
      if (auto copy = find_stored(*history, id); copy && files_.exists(*copy)) {
        parts.push_back(std::move(*copy));
      }
    }
    return parts;
  });
  std::vector<PartId> confirmed;
  std::set<TransactionId> synced;
  for (const StoredPart& copy : held) {
    std::optional<Error> fault;
    if (request.getVerify()) fault = co_await files_.verify(copy);
    if (fault) {
      node_.notes->suspect(copy);
      continue;
    }
    if (request.getVerify() && synced.insert(copy.part.transaction).second) {
      co_await files_.sync(copy);
    }
    confirmed.push_back(copy.part.id);
  }
  co_return confirmed;
}

Inventory CopyRepair::inventory() const {
  Inventory inventory{.epoch = view_.ring->epoch, .lacking_parts = lacking_.size()};
  for (const auto& [table, surveyed] : surveyed_) inventory.bytes += surveyed.bytes;
  return inventory;
}

}  // namespace hh
