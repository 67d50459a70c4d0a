#pragma once

#include "runtime/base/semaphore.hpp"
#include "runtime/meta/admin/audit_log.hpp"
#include "runtime/meta/admin/draft.hpp"

namespace hh {

// Changes the directory, and keeps this node's copy and audit log on disk. Belongs to the registrar
// actor.
class DirectoryStore {
 public:
  explicit DirectoryStore(const Node& node) : node_(node), log_(node.env, node.folder) {}

  // Before the node serves. Throws `conflict` if ZooKeeper is behind the disk. The token may be
  // empty.
  Future<> open(std::string admin_token);

  // Returns once the result is durable, and no node goes by an older directory.
  Future<DirectoryRef> change(Bearer caller, DirectoryEdit edit);

  Future<> accept(Call<wire::StoreDirectory> push);  // Another node's change.
  Future<> save();  // Whatever the node has learnt or refused since the last time.
  Future<std::vector<AuditEntry>> read_audit(AuditQuery query);

 private:
  using Pushes = std::map<NodeId, Future<Answer<wire::StoreDirectory>>>;

  Future<DirectoryRef> commit(const Bearer& caller, const DirectoryEdit& edit);
  Future<DirectoryRef> try_to_commit(const EditSetting& setting, const DirectoryEdit& edit);
  Future<Pushes> push(DirectoryRef directory);
  void notice_removals();

  const Node& node_;
  AuditLog log_;
  StoredPages saved_pages_;
  std::vector<NodeId> removed_;
  Instant removed_leases_end_;  // They get no push, and may not know yet that they have left.
  Semaphore changing_{1};
  Semaphore saving_{1};
};

}  // namespace hh
