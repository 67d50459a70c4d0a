// Stand-ins for runs that cannot be read, as when their one holder is down.
#pragma once

#include <map>

#include "runtime/base/semaphore.hpp"
#include "runtime/engine/read/part_access.hpp"

namespace hh {

// Gathers the rows of a part's whole run from its segment's other files, and encodes them again.
struct RebuildRun {
  struct Rebuilt {
    PartId id;
    IndexRef index;  // It has the same rows in the same blocks, if not always the same bytes.
    std::shared_ptr<File> file;
  };
  using Reply = std::vector<Rebuilt>;
  TableVersion table;
  const Part* part;
};

// Keeps them in temporary files for as long as they are in use. Belongs to one actor.
class RebuiltRuns {
 public:
  using Rebuild = std::function<Future<RebuildRun::Reply>(RebuildRun)>;

  RebuiltRuns(const Node& node, Rebuild rebuild) : node_(node), rebuild_(std::move(rebuild)) {}

  bool has(PartId part) const { return kept_.contains(part); }
  // Rebuilds the part's run first, if need be. The arguments must outlive the call.
  Future<> run(const TableVersion& table, const Part& part, const PartJob& job);
  void forget_idle();

 private:
  struct Kept {
    RebuildRun::Rebuilt rebuilt;
    Instant used;
  };

  const Node& node_;
  const Rebuild rebuild_;
  Semaphore one_at_a_time_{1};
  std::map<PartId, Kept> kept_;
};

}  // namespace hh
