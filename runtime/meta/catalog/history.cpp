#include "runtime/meta/catalog/history.hpp"

#include <algorithm>
#include <chrono>
#include <ranges>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

constexpr std::chrono::milliseconds made_up_id_lifetime = std::chrono::days(7);
constexpr std::size_t snapshots_kept = 4;

PartId id_of(const Part* part) { return part->id; }

void apply_ids(const Entry& entry, Receipts& receipts) {
  const Manifest& manifest = *entry.manifest;
  for (const std::string& id : manifest.ids_removed) receipts.erase(id);
  for (const Receipt& receipt : manifest.ids_added) {
    Receipt& added = receipts[receipt.id] = receipt;
    if (added.version == Version{}) added.version = entry.commit.version;
  }
  if (!manifest.publish_id.empty()) receipts[manifest.publish_id] = entry.receipt();
}

}  // namespace

const Part* Snapshot::find(PartId id) const {
  const auto found = std::ranges::lower_bound(parts_by_id, id, {}, id_of);
  return found != parts_by_id.end() && (*found)->id == id ? *found : nullptr;
}

History::History(const Checkpoint& checkpoint) : first_(checkpoint.state.commit.version) {
  add(checkpoint.state);
}

Version History::newest() const {
  const std::lock_guard lock(mutex_);
  return entries_.empty() ? Version{} : entries_.back().commit.version;
}

const Entry& History::at(Version version) const {
  if (version < first_ && !entries_.empty()) {
    fail(Code::not_found, "version {} of table {} has expired, and vacuum has removed it",
         raw(version), in_quotes(entries_.back().commit.name.full()));
  }
  return entries_.at(raw(version) - raw(first_));
}

void History::add(Entry entry) {
  for (const Part& part : entry.manifest->added) {
    parts_.try_emplace(part.id, KeptPart{&part, entry.commit.version});
    with_parts_.insert(part.transaction);
  }
  apply_ids(entry, receipts_);
  entries_.push_back(std::move(entry));
}

void History::append(Entry entry) {
  const std::lock_guard lock(mutex_);
  const Commit& commit = entry.commit;
  const Commit previous = entries_.empty() ? Commit{} : entries_.back().commit;
  if (commit.version <= previous.version) return;
  if (commit.version != next(previous.version) ||
      commit.previous_transaction != previous.transaction ||
      entry.manifest->transaction != commit.transaction ||
      entry.manifest->crc != commit.manifest_crc) {
    fail(Code::corrupt, "version {} of {} does not follow from the version before it",
         raw(commit.version), commit.name.full());
  }
  by_transaction_[commit.transaction] = commit.version;
  add(std::move(entry));
}

// Backwards, so that each manifest is looked at once.
std::vector<const Part*> History::parts_at(Version version) const {
  std::vector<const Part*> parts;
  std::set<PartId> removed;
  for (Version v = version;; v = prior(v)) {
    const Manifest& manifest = *at(v).manifest;
    for (const Part& part : manifest.added | std::views::reverse) {
      if (!removed.contains(part.id)) parts.push_back(&part);
    }
    if (manifest.removes_all || v == first_) break;
    removed.insert(manifest.removed.begin(), manifest.removed.end());
  }
  std::ranges::reverse(parts);
  return parts;
}

std::shared_ptr<const Snapshot> History::recent_snapshot(Version version) const {
  const std::lock_guard lock(mutex_);
  for (const auto& recent : recent_snapshots_) {
    if (recent->commit.version == version) return recent;
  }
  return nullptr;
}

std::shared_ptr<const Snapshot> History::snapshot(Version version) const {
  const std::lock_guard one_at_a_time(replaying_);  // The next in line finds this one's result.
  if (auto recent = recent_snapshot(version)) return recent;
  auto snapshot = std::make_shared<Snapshot>(Snapshot{commit(version), layout(version)});
  const std::lock_guard lock(mutex_);
  snapshot->parts_by_id = snapshot->parts = parts_at(version);
  std::ranges::sort(snapshot->parts_by_id, {}, id_of);
  if (recent_snapshots_.size() == snapshots_kept) recent_snapshots_.pop_front();
  recent_snapshots_.push_back(snapshot);
  return snapshot;
}

std::shared_ptr<const Snapshot> History::outline(Version version) const {
  return std::make_shared<Snapshot>(Snapshot{commit(version), layout(version)});
}

std::shared_ptr<const Layout> History::layout(Version version) const {
  const std::lock_guard lock(mutex_);
  return at(std::max(at(version).commit.layout_version, first_)).manifest->layout;
}

// Backwards through the commits that changed any, so the first that is met of each stays.
AnnotationsRef History::annotations(Version version) const {
  auto found = std::make_shared<Annotations>();
  const std::lock_guard lock(mutex_);
  for (Version v = version;; v = prior(v)) {
    v = std::max(at(v).commit.annotations_version, first_);
    if (const auto& changes = at(v).manifest->annotations)
      found->insert(changes->begin(), changes->end());
    if (v == first_) break;
  }
  std::erase_if(*found, [](const auto& entry) { return entry.second == Annotation{}; });
  return found;
}

Commit History::commit(Version version) const {
  const std::lock_guard lock(mutex_);
  return at(version).commit;
}

Entry History::entry(Version version) const {
  const std::lock_guard lock(mutex_);
  return at(version);
}

Receipts History::receipts(Version version) const {
  const std::lock_guard lock(mutex_);
  if (&at(version) == &entries_.back()) return receipts_;
  Receipts receipts;
  for (Version v = first_; v <= version; v = next(v)) apply_ids(at(v), receipts);
  return receipts;
}

Checkpoint History::checkpoint(Version version) const {
  const Commit last = commit(version);
  auto state = std::make_shared<Manifest>(
      Manifest{.table = last.table, .transaction = last.transaction, .layout = layout(version)});
  if (last.change != Change::PURGE) {
    state->annotations = annotations(version);
    for (auto& [id, receipt] : receipts(version)) {
      if (is_users_id(id) || last.time_ms - receipt.time_ms <= made_up_id_lifetime.count())
        state->ids_added.push_back(std::move(receipt));
    }
  }
  const std::lock_guard lock(mutex_);
  for (const Part* part : parts_at(version)) state->added.push_back(*part);
  return {{last, std::move(state)}};
}

std::optional<KeptPart> History::find(PartId part) const {
  const std::lock_guard lock(mutex_);
  const auto found = parts_.find(part);
  if (found == parts_.end()) return std::nullopt;
  return found->second;
}

const Part& History::part(PartId id) const {
  const auto kept = find(id);
  if (!kept) fail(Code::not_found, "part {} is in no version that is still here", id.hex());
  return *kept->part;
}

std::set<PartId> History::ids_between(Version from, Version to) const {
  std::set<PartId> ids;
  from = std::max(from, first_);
  if (from > to) return ids;
  for (const Part* part : parts_at(from)) ids.insert(part->id);
  for (Version v = next(from); v <= to; v = next(v)) {
    for (const Part& part : at(v).manifest->added) ids.insert(part.id);
  }
  return ids;
}

std::vector<KeptPart> History::parts_needed_by(const Commit& head) const {
  const std::lock_guard lock(mutex_);
  std::vector<KeptPart> parts;
  for (const PartId id : ids_between(head.oldest, head.version)) parts.push_back(parts_.at(id));
  return parts;
}

std::vector<KeptPart> History::parts_needed_only_before(Version version) const {
  const std::lock_guard lock(mutex_);
  const std::set<PartId> needed = ids_between(version, entries_.back().commit.version);
  std::vector<KeptPart> parts;
  for (const auto& [id, part] : parts_) {
    if (!needed.contains(id)) parts.push_back(part);
  }
  return parts;
}

bool History::has_parts_of(TransactionId transaction) const {
  const std::lock_guard lock(mutex_);
  return with_parts_.contains(transaction);
}

std::optional<Entry> History::find(TransactionId transaction) const {
  const std::lock_guard lock(mutex_);
  const auto found = by_transaction_.find(transaction);
  if (found == by_transaction_.end()) return std::nullopt;
  return at(found->second);
}

std::optional<Receipt> History::find_receipt(const std::string& publish_id) const {
  const std::lock_guard lock(mutex_);
  const auto found = receipts_.find(publish_id);
  if (found == receipts_.end()) return std::nullopt;
  return found->second;
}

}  // namespace hh
