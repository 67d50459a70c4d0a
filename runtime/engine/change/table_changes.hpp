#pragma once

#include "runtime/engine/change/requests.hpp"
#include "runtime/engine/coordinator/coordinator.hpp"

namespace hh {

// Makes each change one commit that follows exactly the version that it was worked out from.
// Belongs to the coordinator actor.
class TableChanges {
 public:
  TableChanges(const Node& node, Coordinator& coordinator)
      : node_(node), coordinator_(coordinator) {}

  Future<Changed> apply(TableName name, TableChange change, ChangeContext context);

  Future<Changed> edit(Commit seen, Change change, WriteTerms terms, EditTable::Fill fill);

 private:
  // The arguments outlive these calls.
  Future<Changed> run(const Commit& seen, const DeleteRows& request, const ChangeContext& context);
  Future<Changed> run(const Commit& seen, const Compaction& request, const ChangeContext& context);
  Future<Changed> run(const Commit& seen, const Reshard& request, const ChangeContext& context);
  Future<Changed> run(const Commit& seen, const Alteration& request, const ChangeContext& context);
  Future<Changed> run(const Commit& seen, const Annotate& request, const ChangeContext& context);
  Future<Changed> run(const Commit& seen, const Rename& request, const ChangeContext& context);
  Future<Changed> run(const Commit& seen, const Rollback& request, const ChangeContext& context);
  Future<Changed> run(const Commit& seen, const Promote&, const ChangeContext& context);
  Future<Changed> run(const Commit& seen, const Demote&, const ChangeContext& context);
  Future<Changed> run(const Commit& seen, const Drop&, const ChangeContext& context);
  Future<Changed> run(const Commit& seen, const Undrop&, const ChangeContext& context);

  Future<Commit> last_dropped(TableName name);
  Future<Changed> run_alone(Transaction::Target target, WriteTerms terms, Coordinator::Work work);

  const Node& node_;
  Coordinator& coordinator_;
};

}  // namespace hh
