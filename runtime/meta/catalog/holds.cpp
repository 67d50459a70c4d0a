#include "runtime/meta/catalog/holds.hpp"

#include <algorithm>

namespace hh {

Holds::Hold Holds::hold_for(Held::iterator entry) {
  return {this, [self = shared_from_this(), entry](void*) {
            const std::lock_guard lock(self->mutex_);
            self->held_.erase(entry);
          }};
}

Holds::Hold Holds::take(TableId table, Version version) {
  const std::lock_guard lock(mutex_);
  const auto limit = given_up_before_.find(table);
  if (limit != given_up_before_.end() && version < limit->second) return nullptr;
  return hold_for(held_.emplace(table, version));
}

Holds::Hold Holds::resume(TableId table, Version version) {
  const std::lock_guard lock(mutex_);
  return hold_for(held_.emplace(table, version));
}

void Holds::note_plan(TableId table, Version version, Instant now) {
  const std::lock_guard lock(mutex_);
  std::erase_if(plans_noted_, [&](const auto& each) { return now - each.second > plan_lifetime; });
  plans_noted_[{table, version}] = now;
}

std::set<Version> Holds::planned_before(TableId table, Version bound, Instant now) {
  const std::lock_guard lock(mutex_);
  std::set<Version> versions;
  for (const auto& [plan, noted] : plans_noted_) {
    if (plan.first == table && plan.second < bound && now - noted <= plan_lifetime)
      versions.insert(plan.second);
  }
  return versions;
}

Version Holds::oldest_before(TableId table, Version bound) {
  const std::lock_guard lock(mutex_);
  return oldest_held(table, bound);
}

Version Holds::oldest_held(TableId table, Version bound) const {
  const auto oldest = held_.lower_bound({table, Version{}});
  return oldest != held_.end() && oldest->first == table ? std::min(bound, oldest->second) : bound;
}

Version Holds::give_up_before(TableId table, Version expired) {
  const std::lock_guard lock(mutex_);
  expired = oldest_held(table, expired);
  Version& limit = given_up_before_[table];
  limit = std::max(limit, expired);
  return expired;
}

}  // namespace hh
