#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "runtime/meta/catalog/records.hpp"

namespace hh {

// One version of a table. Its pointers are valid as long as the table's History.
struct Snapshot {
  Commit commit;
  std::shared_ptr<const Layout> layout;
  std::vector<const Part*> parts;        // In the order of their commits.
  std::vector<const Part*> parts_by_id;  // The same, for find().

  const Part* find(PartId id) const;
};

// A part that some version of a History has, and the first such version.
struct KeptPart {
  const Part* part = nullptr;
  Version version{};
};

// A table's versions, from the first or from a checkpoint. It only grows, and an append costs the
// same however long it is. Thread-safe.
class History {
 public:
  History() = default;
  explicit History(const Checkpoint& checkpoint);

  Version first() const { return first_; }
  Version newest() const;  // 0 while it is empty.

  // Ignores a version that it has. Throws `corrupt` if the entry does not continue the chain.
  void append(Entry entry);

  // `version` is at most newest(). These throw `not_found` if it is before first().
  std::shared_ptr<const Snapshot> snapshot(Version version) const;  // It may replay all manifests.
  std::shared_ptr<const Snapshot> recent_snapshot(
      Version version) const;                                      // Null if it would have to.
  std::shared_ptr<const Snapshot> outline(Version version) const;  // A snapshot without its parts.
  std::shared_ptr<const Layout> layout(Version version) const;
  AnnotationsRef annotations(Version version) const;
  Commit commit(Version version) const;
  Entry entry(Version version) const;
  Receipts receipts(Version version) const;
  Checkpoint checkpoint(Version version) const;

  std::optional<KeptPart> find(PartId part) const;
  const Part& part(PartId id) const;                                // Throws `not_found`.
  std::vector<KeptPart> parts_needed_by(const Commit& head) const;  // By its retained versions.
  std::vector<KeptPart> parts_needed_only_before(Version version) const;
  bool has_parts_of(TransactionId transaction) const;

  // Of the commits after the checkpoint.
  std::optional<Entry> find(TransactionId transaction) const;
  std::optional<Receipt> find_receipt(const std::string& publish_id) const;  // In newest().

 private:
  const Entry& at(Version version) const;
  void add(Entry entry);
  std::vector<const Part*> parts_at(Version version) const;
  std::set<PartId> ids_between(Version from, Version to) const;

  const Version first_{1};
  mutable std::mutex replaying_;
  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
  std::map<PartId, KeptPart> parts_;
  std::set<TransactionId> with_parts_;
  std::map<TransactionId, Version> by_transaction_;
  Receipts receipts_;  // The newest version's.
  mutable std::deque<std::shared_ptr<const Snapshot>> recent_snapshots_;
};

}  // namespace hh
