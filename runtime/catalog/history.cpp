#include "runtime/catalog/history.hpp"

#include <algorithm>
#include <chrono>
#include <set>

#include "runtime/base/error.hpp"

namespace hh {
namespace {

constexpr std::chrono::milliseconds publish_id_lifetime = std::chrono::days(7);

PartId id_of(const Part* part) { return part->id; }

}  // namespace

const Part* Snapshot::find(PartId id) const {
  const auto found = std::ranges::lower_bound(parts_by_id, id, {}, id_of);
  return found != parts_by_id.end() && (*found)->id == id ? *found : nullptr;
}

Version History::newest() const {
  const std::lock_guard lock(mutex_);
  return Version{entries_.size()};
}

void History::append(Entry entry) {
  const std::lock_guard lock(mutex_);
  const Commit& commit = entry.commit;
  if (raw(commit.version) <= entries_.size()) return;
  const TransactionId previous =
      entries_.empty() ? TransactionId{} : entries_.back().commit.transaction;
  if (raw(commit.version) != entries_.size() + 1 || commit.previous_transaction != previous ||
      entry.manifest->transaction != commit.transaction ||
      entry.manifest->crc != commit.manifest_crc) {
    fail(Code::corrupt, "version {} of {} does not follow from the version before it",
         raw(commit.version), commit.name.full());
  }
  by_transaction_[commit.transaction] = commit.version;
  if (!entry.manifest->publish_id.empty())
    by_publish_id_[entry.manifest->publish_id] = commit.version;
  entries_.push_back(std::move(entry));
}

std::shared_ptr<const Snapshot> History::snapshot(Version version) const {
  const std::lock_guard lock(mutex_);
  if (last_snapshot_ && last_snapshot_->commit.version == version) return last_snapshot_;

  auto snapshot = std::make_shared<Snapshot>();
  snapshot->commit = at(version).commit;
  snapshot->layout = at(snapshot->commit.layout_version).manifest->layout;
  for (Version v{1}; v <= version; v = next(v)) {
    const Manifest& manifest = *at(v).manifest;
    if (manifest.removes_all) snapshot->parts.clear();
    if (!manifest.removed.empty()) {
      const std::set<PartId> removed(manifest.removed.begin(), manifest.removed.end());
      std::erase_if(snapshot->parts, [&](const Part* part) { return removed.contains(part->id); });
    }
    for (const Part& part : manifest.added) snapshot->parts.push_back(&part);
  }
  snapshot->parts_by_id = snapshot->parts;
  std::ranges::sort(snapshot->parts_by_id, {}, id_of);
  last_snapshot_ = snapshot;
  return snapshot;
}

std::shared_ptr<const Layout> History::layout(Version version) const {
  const std::lock_guard lock(mutex_);
  return at(at(version).commit.layout_version).manifest->layout;
}

Commit History::commit(Version version) const {
  const std::lock_guard lock(mutex_);
  return at(version).commit;
}

Entry History::entry(Version version) const {
  const std::lock_guard lock(mutex_);
  return at(version);
}

std::optional<Entry> History::find(TransactionId transaction) const {
  const std::lock_guard lock(mutex_);
  const auto found = by_transaction_.find(transaction);
  if (found == by_transaction_.end()) return std::nullopt;
  return at(found->second);
}

std::optional<Entry> History::find_publish(const std::string& publish_id,
                                           std::int64_t now_ms) const {
  const std::lock_guard lock(mutex_);
  const auto found = by_publish_id_.find(publish_id);
  if (found == by_publish_id_.end()) return std::nullopt;
  const Entry& entry = at(found->second);
  if (now_ms - entry.commit.time_ms > publish_id_lifetime.count()) return std::nullopt;
  return entry;
}

}  // namespace hh
