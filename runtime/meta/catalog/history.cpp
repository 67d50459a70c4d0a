#include "runtime/meta/catalog/history.hpp"

#include <algorithm>
#include <chrono>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

constexpr std::chrono::milliseconds made_up_id_lifetime = std::chrono::days(7);
constexpr std::size_t snapshots_kept = 6;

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

std::vector<std::pair<std::uint64_t, std::uint64_t>> Snapshot::bucket_sizes(std::size_t key) const {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> sizes(layout->keys[key].sharding.buckets());
  for (const RowSet& set : as_committed().sets) {
    for (const Part& part : set.parts(key)) {
      const std::uint32_t step = part.box.side(*layout, key);
      for (std::size_t b = raw(part.box.cell[key]); b < sizes.size(); b += step) {
        const std::uint64_t rows = set.rows_in(part, *layout, key, static_cast<Bucket>(b));
        sizes[b].first += rows;
        sizes[b].second += static_cast<std::uint64_t>(Int128{part.bytes} * rows / part.rows);
      }
    }
  }
  return sizes;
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
  stays_.apply(*entry.manifest, entry.commit.version);
  for (const RowSet& set : sets_stored_by(*entry.manifest)) {
    for (const Part& part : set.files()) with_parts_.insert(part.transaction);
  }
  if (stays_.last_replacement() == entry.commit.version)
    std::erase_if(recent_snapshots_,
                  [](const auto& each) { return each->earlier_files != nullptr; });
  apply_ids(entry, receipts_);
  for (const auto& [source, position] : entry.manifest->positions)
    position_changes_[source].push_back(entry.commit.version);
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

std::shared_ptr<const Snapshot> History::recent(Version version, bool as_committed) const {
  for (const auto& each : recent_snapshots_) {
    if (each->commit.version == version && !each->earlier_files == as_committed) return each;
  }
  return nullptr;
}

std::shared_ptr<const Snapshot> History::remembered(Snapshot snapshot) const {
  for (const RowSet& set : snapshot.sets) {
    for (const Part& part : set.parts()) snapshot.parts.push_back(&part);
  }
  if (recent_snapshots_.size() == snapshots_kept) recent_snapshots_.pop_front();
  return recent_snapshots_.emplace_back(std::make_shared<Snapshot>(std::move(snapshot)));
}

std::shared_ptr<const Snapshot> History::recent_snapshot(Version version) const {
  const std::lock_guard lock(mutex_);
  return recent(version, true);
}

std::shared_ptr<const Snapshot> History::snapshot(Version version) const {
  const auto its_layout = layout(version);
  const std::lock_guard lock(mutex_);
  if (auto known = recent(version, true)) return known;
  return remembered({at(version).commit, its_layout, stays_.committed_at(version)});
}

std::shared_ptr<const Snapshot> History::readable(Version version) const {
  auto committed = snapshot(version);
  const std::lock_guard lock(mutex_);
  if (stays_.last_replacement() <= version) return committed;
  if (auto known = recent(version, false)) return known;
  std::vector<RowSet> sets = stays_.serving(version);
  if (std::ranges::equal(sets, committed->sets, {}, &RowSet::id, &RowSet::id)) return committed;
  return remembered({committed->commit, committed->layout, std::move(sets), {}, committed});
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

StreamPositions History::positions(Version version) const {
  const std::lock_guard lock(mutex_);
  at(version);  // Or it throws.
  StreamPositions found;
  for (const auto& [source, changes] : position_changes_) {
    const auto later = std::ranges::upper_bound(changes, version);
    if (later == changes.begin()) continue;
    const StreamPosition& last = at(*std::prev(later)).manifest->positions.at(source);
    if (!last.offsets.empty()) found.emplace(source, last);
  }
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
    state->positions = positions(version);
    for (auto& [id, receipt] : receipts(version)) {
      if (is_users_id(id) || last.time_ms - receipt.time_ms <= made_up_id_lifetime.count())
        state->ids_added.push_back(std::move(receipt));
    }
  }
  const std::lock_guard lock(mutex_);
  for (const RowSet& set : stays_.committed_at(version)) set.add_to(*state);
  return {{last, std::move(state)}};
}

std::optional<KeptPart> History::find(PartId part) const {
  const std::lock_guard lock(mutex_);
  return stays_.find_part(part);
}

const Part& History::part(PartId id) const {
  const auto kept = find(id);
  if (!kept) fail(Code::not_found, "part {} is in no version that is still here", id.hex());
  return *kept->part;
}

std::vector<KeptPart> History::parts_needed_by(const Commit& head) const {
  const std::lock_guard lock(mutex_);
  return stays_.parts_serving(head.oldest, head.version);
}

std::vector<KeptPart> History::parts_needed_only_before(Version version) const {
  const std::lock_guard lock(mutex_);
  std::vector<KeptPart> parts = stays_.all_parts();
  std::erase_if(parts,
                [&](KeptPart kept) { return stays_.serves_any_from(kept.part->id, version); });
  return parts;
}

std::vector<KeptPart> History::all_parts() const {
  const std::lock_guard lock(mutex_);
  return stays_.all_parts();
}

bool History::is_needed(PartId part) const {
  const std::lock_guard lock(mutex_);
  return stays_.serves_any_from(part, entries_.back().commit.oldest);
}

std::vector<ReplacedPart> History::replaced_parts(Version after) const {
  const std::lock_guard lock(mutex_);
  return stays_.replaced_parts(after, entries_.back().commit.oldest);
}

Version History::last_replacement() const {
  const std::lock_guard lock(mutex_);
  return stays_.last_replacement();
}

std::uint64_t History::kept_bytes_after(const Manifest& next_commit) const {
  const std::lock_guard lock(mutex_);
  const Commit& last = entries_.back().commit;
  Stays after = stays_;
  after.apply(next_commit, next(last.version));
  return first_copy_bytes(after.parts_serving(last.oldest, next(last.version)));
}

std::optional<std::pair<RowSet, const Part*>> History::find_serving(PartId part,
                                                                    Version version) const {
  const std::lock_guard lock(mutex_);
  return stays_.find_serving(part, version);
}

std::vector<Mark> History::marks_between(PartId set, Version after, Version until) const {
  const std::lock_guard lock(mutex_);
  return stays_.marks_between(set, after, until);
}

std::vector<ServingSet> History::serving_any(Version oldest, Version newest) const {
  const std::lock_guard lock(mutex_);
  return stays_.serving_any(oldest, newest);
}

RowSet History::row_set(PartId id, Version version) const {
  const std::lock_guard lock(mutex_);
  const auto set = stays_.find_set(id, version);
  if (!set) fail(Code::not_found, "part {} is in no version that is still here", id.hex());
  return *set;
}

std::vector<SegmentRef> History::segments_with(PartId part) const {
  const std::lock_guard lock(mutex_);
  return stays_.segments_with(part);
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
