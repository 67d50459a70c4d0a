// Steps 3 to 5 of a commit: share the manifest, advance the head, sync the commit record.
#pragma once

#include "runtime/base/semaphore.hpp"
#include "runtime/meta/catalog/node.hpp"

namespace hh {

// Who asks for a commit, and on what condition.
struct WriteTerms {
  std::string user;  // Empty for the nodes' own upkeep.
  std::optional<Version> if_version;
};

// A read of a table, from which a write to it has made its rows.
struct BasedOn {
  TableId table;
  Version version{};
};

// A change whose parts are durable and whose lease is open.
struct Proposal {
  TableName name;
  Change change = Change::APPEND;
  Manifest manifest;
  Version layout_version{};  // Of the layout that the parts were written for.
  std::uint32_t replicas = 0;
  std::vector<Member> nodes;       // Those that are up.
  std::optional<Version> follows;  // If set, no other version will do.
  std::uint64_t moved_rows = 0;    // From removed parts to added ones.
  std::optional<Bearer> author;    // If set, it must still be an owner's.
  WriteTerms terms;
  std::optional<BasedOn> based_on;
  bool needs_upgraded_nodes = false;  // Those of the first release would misread its result.
  bool ignores_quota = false;

  // What else the commit changes.
  std::optional<TableName> new_name;
  std::optional<TableSettings> settings;
  Notation notation;  // What the new rows' text has shown.
  std::optional<Version> oldest;
  std::optional<Origin> origin;  // Without it, only a primary can be changed.

  // It throws to refuse. What it reads from the catalog still holds when the commit is made.
  std::function<Future<>()> precondition;
};

struct Committed {
  Commit commit;  // The table's current one, if the receipt's is earlier and may be gone.
  Receipt receipt;
  bool repeated = false;  // The receipt is an earlier commit's, which had the same publish id.
};

// Belongs to one actor.
class Committer {
 public:
  explicit Committer(const Node& node) : node_(node) {}

  // Returns once the commit is durable. `conflict`: the table is no longer what the parts were
  // written for. `unavailable`: the message says whether the commit happened, if that is known.
  Future<Committed> commit(Proposal proposal);

  // Makes other commits to the table wait until the transaction ends. Gives the last before that.
  Future<Commit> lock(TableId table, TransactionId transaction);

  // Of the durable commit with this publish id, if there is one.
  Future<std::optional<Receipt>> earlier_publish(Commit head, std::string publish_id);

 private:
  struct Round;
  Future<bool> locked_by_another(const TableHead& head, TransactionId self);
  Future<std::optional<Committed>> try_to_advance(Round& round);
  Future<> check_allowed(const Proposal& proposal, ClusterRecord cluster, std::uint64_t more_bytes);
  Future<NameRecord> look_at_name(const Proposal& proposal);
  Future<Committed> outcome_after_lost_reply(const Manifest& manifest, Version version);

  const Node& node_;
  Semaphore one_at_a_time_{1};  // A node's own commits need not race each other.
};

}  // namespace hh
