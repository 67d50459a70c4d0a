#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "runtime/base/clock.hpp"
#include "runtime/base/ids.hpp"

namespace hh {

// The versions that reads on this node still need. Every node asks every other before it removes
// expired ones, so a hold on one node keeps the version on all. Thread-safe.
class Holds : public std::enable_shared_from_this<Holds> {
 public:
  using Hold = std::shared_ptr<void>;  // Ends with its last copy.

  // Null if this node has already said that it does not need the version.
  Hold take(TableId table, Version version);
  // For a read that began elsewhere. It may come too late to keep the version.
  Hold resume(TableId table, Version version);

  // A client may read an old plan again. That keeps replaced files from the nodes' own tidying, but
  // nothing from a vacuum.
  static constexpr Duration plan_lifetime = std::chrono::minutes(5);
  void note_plan(TableId table, Version version, Instant now);
  std::set<Version> planned_before(TableId table, Version bound, Instant now);

  Version oldest_before(TableId table, Version bound);  // `bound` if none is held before it.

  // The oldest version that is held, or `expired` if that is older. None before the answer can be
  // taken from now on.
  Version give_up_before(TableId table, Version expired);

 private:
  using Held = std::multiset<std::pair<TableId, Version>>;
  Hold hold_for(Held::iterator entry);
  Version oldest_held(TableId table, Version bound) const;

  std::mutex mutex_;
  Held held_;
  std::map<std::pair<TableId, Version>, Instant> plans_noted_;
  std::map<TableId, Version> given_up_before_;
};

}  // namespace hh
