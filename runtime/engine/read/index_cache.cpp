#include "runtime/engine/read/index_cache.hpp"

namespace hh {

IndexRef IndexCache::find(PartId part) {
  const std::lock_guard lock(mutex_);
  const auto found = by_part_.find(part);
  if (found == by_part_.end()) return nullptr;
  newest_first_.splice(newest_first_.begin(), newest_first_, found->second);
  return found->second->second;
}

void IndexCache::add(PartId part, const IndexRef& index) {
  const std::lock_guard lock(mutex_);
  if (by_part_.contains(part)) return;
  newest_first_.emplace_front(part, index);
  by_part_[part] = newest_first_.begin();
  bytes_ += index->memory_bytes();
  while (bytes_ > budget_bytes_) {
    bytes_ -= newest_first_.back().second->memory_bytes();
    by_part_.erase(newest_first_.back().first);
    newest_first_.pop_back();
  }
}

}  // namespace hh
