// A vacuum is a commit that declares old versions expired. Each node then removes its own files.
#pragma once

#include "runtime/base/inbox.hpp"
#include "runtime/engine/change/requests.hpp"

namespace hh {

// Belongs to the upkeep actor.
class Vacuum {
 public:
  Vacuum(const Node& node, Inbox<EditTable>& coordinator, Inbox<ChangeTable>& compactions)
      : node_(node), coordinator_(coordinator), compactions_(compactions) {}

  Future<std::vector<VacuumReport>> run(VacuumRequest request);
  // By the table's own retention, and only if enough has expired to be worth a commit.
  Future<> run_if_due(Commit head);

 private:
  Future<VacuumReport> run_on_table(Commit head, VacuumRequest request);
  Future<Commit> erase_marked(Commit head, std::uint64_t retain_s, std::string user);
  Future<Commit> expire(Commit head, VacuumRequest request);
  Future<std::vector<VacuumReport::Left>> sweep_everywhere(Commit head, HistoryRef history);

  const Node& node_;
  Inbox<EditTable>& coordinator_;
  Inbox<ChangeTable>& compactions_;
};

}  // namespace hh
