#pragma once

#include "runtime/engine/change/table_changes.hpp"

namespace hh {

// Takes other clusters' images and drops. Belongs to the coordinator actor.
class Imports {
 public:
  Imports(const Node& node, Coordinator& coordinator, TableChanges& changes)
      : node_(node), coordinator_(coordinator), changes_(changes) {}

  Future<OpenedImport> open(Caller caller, ImportRequest request);
  Future<std::vector<TableName>> hear(SourceNews news);  // Gives the replicas that it dropped.

 private:
  Future<std::optional<Commit>> copy_of(const ImportRequest& request);
  Future<bool> is_of_ended_table(const ImportRequest& request);
  Future<> free_name(const ImportRequest& request);
  Future<> check_may_create(ImportRequest request);
  Future<Proposal> complete(ImportRequest request, Transaction& transaction, Committer& committer,
                            Proposal proposal);
  Future<std::vector<TableName>> drop_gone(const SourceNews& news, const SourceState& state);

  const Node& node_;
  Coordinator& coordinator_;
  TableChanges& changes_;
};

}  // namespace hh
