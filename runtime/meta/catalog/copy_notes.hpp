#pragma once

#include <map>
#include <mutex>

#include "runtime/meta/catalog/history.hpp"

namespace hh {

// A committed part, with all that it takes to find and place it.
struct StoredPart {
  std::shared_ptr<const Snapshot> table;  // Only its commit and layout count.
  Part part;

  TableId table_id() const { return table->commit.table; }
};

// What reads tell repair about this node's copies. Thread-safe.
class CopyNotes {
 public:
  void suspect(StoredPart copy);  // Beyond a few thousand, the scrub will find the rest.
  std::vector<StoredPart> take_suspects();

 private:
  mutable std::mutex mutex_;
  std::map<PartId, StoredPart> suspects_;
};

}  // namespace hh
