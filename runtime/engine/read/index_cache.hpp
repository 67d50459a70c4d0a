#pragma once

#include <list>
#include <map>
#include <mutex>

#include "runtime/parquet/part_index.hpp"

namespace hh {

using IndexRef = std::shared_ptr<const PartIndex>;

// Parts' verified tails, within a budget; the least recently used go first. Thread-safe.
class IndexCache {
 public:
  explicit IndexCache(std::size_t budget_bytes) : budget_bytes_(budget_bytes) {}

  IndexRef find(PartId part);
  void add(PartId part, const IndexRef& index);

 private:
  using Recency = std::list<std::pair<PartId, IndexRef>>;

  const std::size_t budget_bytes_;
  std::mutex mutex_;
  Recency newest_first_;
  std::map<PartId, Recency::iterator> by_part_;
  std::size_t bytes_ = 0;
};

}  // namespace hh
