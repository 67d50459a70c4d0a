#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "runtime/meta/catalog/stays.hpp"

namespace hh {

// One version of a table. Its pointers are valid as long as the table's History.
struct Snapshot {
  Commit commit;
  std::shared_ptr<const Layout> layout;
  std::vector<RowSet> sets;        // In the order of their commits.
  std::vector<const Part*> parts;  // They have each row once: of a segment, the first key's runs.
  // Null unless compactions have since replaced some of its files. `sets` then has their
  // successors.
  std::shared_ptr<const Snapshot> earlier_files;

  const Snapshot& as_committed() const { return earlier_files ? *earlier_files : *this; }
  bool has_later_rows(const RowSet& set) const { return set.origins.last > commit.version; }
  // The rows and bytes in each bucket of a key.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> bucket_sizes(std::size_t key) const;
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
  // As it was committed, which is for work that has held the version since it was current.
  std::shared_ptr<const Snapshot> snapshot(Version version) const;
  std::shared_ptr<const Snapshot> recent_snapshot(Version version) const;  // Null if that is slow.
  std::shared_ptr<const Snapshot> readable(Version version) const;  // From the files that are kept.
  std::shared_ptr<const Snapshot> outline(Version version) const;   // A snapshot without its parts.
  std::shared_ptr<const Layout> layout(Version version) const;
  AnnotationsRef annotations(Version version) const;
  StreamPositions positions(Version version) const;
  Commit commit(Version version) const;
  Entry entry(Version version) const;
  Receipts receipts(Version version) const;
  Checkpoint checkpoint(Version version) const;

  std::optional<KeptPart> find(PartId part) const;
  const Part& part(PartId id) const;                                // Throws `not_found`.
  std::vector<KeptPart> parts_needed_by(const Commit& head) const;  // By its retained versions.
  std::vector<KeptPart> parts_needed_only_before(Version version) const;
  std::vector<KeptPart> all_parts() const;
  bool is_needed(PartId part) const;  // By a version that has not expired.
  std::vector<ReplacedPart> replaced_parts(Version after) const;
  Version last_replacement() const;
  std::uint64_t kept_bytes_after(const Manifest& next_commit) const;  // Of one copy.
  std::optional<std::pair<RowSet, const Part*>> find_serving(PartId part, Version version) const;
  RowSet row_set(PartId id, Version version) const;  // Throws `not_found`.
  std::vector<Mark> marks_between(PartId set, Version after, Version until) const;
  std::vector<ServingSet> serving_any(Version oldest, Version newest) const;
  std::vector<SegmentRef> segments_with(PartId part) const;
  bool has_parts_of(TransactionId transaction) const;

  // Of the commits after the checkpoint.
  std::optional<Entry> find(TransactionId transaction) const;
  std::optional<Receipt> find_receipt(const std::string& publish_id) const;  // In newest().

 private:
  const Entry& at(Version version) const;
  void add(Entry entry);
  std::shared_ptr<const Snapshot> recent(Version version, bool as_committed) const;
  std::shared_ptr<const Snapshot> remembered(Snapshot snapshot) const;

  const Version first_{1};
  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
  Stays stays_;
  std::set<TransactionId> with_parts_;
  std::map<TransactionId, Version> by_transaction_;
  Receipts receipts_;                                             // The newest version's.
  std::map<std::string, std::vector<Version>> position_changes_;  // By source.
  mutable std::deque<std::shared_ptr<const Snapshot>> recent_snapshots_;
};

}  // namespace hh
