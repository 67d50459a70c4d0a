#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/catalog/records.hpp"

namespace hh {

// A commit and what it changed.
struct Entry {
  Commit commit;
  std::shared_ptr<const Manifest> manifest;
};

// One version of a table. Its pointers are valid as long as the table's History.
struct Snapshot {
  Commit commit;
  std::shared_ptr<const Layout> layout;
  std::vector<const Part*> parts;        // In the order of their commits.
  std::vector<const Part*> parts_by_id;  // The same, for find().

  const Part* find(PartId id) const;
};

// A table's versions from the first on. It only grows, and an append costs the same however long
// it is. Thread-safe.
class History {
 public:
  Version newest() const;  // 0 while it is empty.

  // Ignores a version that it has. Throws `corrupt` if the entry does not continue the chain.
  void append(Entry entry);

  // `version` is at most newest().
  std::shared_ptr<const Snapshot> snapshot(Version version) const;
  std::shared_ptr<const Layout> layout(Version version) const;
  Commit commit(Version version) const;
  Entry entry(Version version) const;

  std::optional<Entry> find(TransactionId transaction) const;
  // The commit that used this publish id, unless the id has expired.
  std::optional<Entry> find_publish(const std::string& publish_id, std::int64_t now_ms) const;

 private:
  const Entry& at(Version version) const { return entries_.at(raw(version) - 1); }

  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
  std::map<TransactionId, Version> by_transaction_;
  std::map<std::string, Version> by_publish_id_;
  mutable std::shared_ptr<const Snapshot> last_snapshot_;
};

}  // namespace hh
