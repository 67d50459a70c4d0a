#pragma once

#include <map>

#include "runtime/base/cancellation.hpp"
#include "runtime/meta/catalog/committer.hpp"
#include "runtime/model/types/rows_digest.hpp"

namespace hh {

// The members that answer now, and how many cores they have in all.
struct Participants {
  std::shared_ptr<const Ring> ring;
  std::vector<Member> nodes;
  std::uint32_t cores = 0;
  bool upgraded = true;  // None is of 0.1.0.
};

// One change to a table, as its coordinator runs it: the lease, the attempts, and the commit.
// Belongs to the coordinator actor; whoever awaits a call must keep it alive.
class Transaction {
 public:
  struct Target {
    TableName name;
    TableId table;
    Change change = Change::APPEND;
    std::shared_ptr<const Layout> layout;
    Version layout_version{};  // The table's, on which `layout` is based.
    bool sets_layout = false;
    std::optional<TableSettings> settings;
    std::string replace_where;
    std::string user;  // Who sends its rows. Empty if they come from the table itself.
    WriteTerms terms;
    bool digests_rows = false;
  };

  Transaction(const Node& node, Target target);
  TransactionId id() const { return id_; }
  const Target& target() const { return target_; }

  Future<> open();
  Future<std::pair<AttemptId, Participants>> begin_attempt(std::uint32_t slice);
  const Participants& participants(AttemptId attempt) const;  // Of one that is running.
  void discard_attempt(AttemptId attempt);
  void discard_attempts_of(std::uint32_t slice);  // Those that have not finished.
  // `records` counts the rows sent to part writers; `rewritten` are parts made without them.
  Future<> finish_attempt(AttemptId attempt, std::uint64_t records,
                          std::vector<Part> rewritten = {});
  void add_stored_part(AttemptId attempt, Part part);  // One whose copies have been sent whole.
  void add_imported_ids(Receipts ids) { imported_ids_.merge(ids); }
  std::uint32_t new_own_slice() { return next_own_slice_--; }  // One that no client uses.

  Proposal propose(const std::vector<AttemptId>& attempts) const;  // To add their parts.
  std::vector<Part> parts_of(const std::vector<AttemptId>& attempts) const;
  std::map<PartId, std::uint32_t> slices_of_parts() const;
  Future<Committed> commit(Committer& committer, Proposal proposal) const;

  // Gives up the lease, and tells the nodes to clean up. Fails only if the lease may still stand.
  Future<> close();

 private:
  struct Running {
    std::uint32_t slice;
    Participants participants;
    std::vector<Part> stored;
  };
  struct Finished {
    std::uint32_t slice;
    std::vector<Part> parts;
    RowsDigest digest;
  };

  void require_running(AttemptId attempt) const;
  std::vector<Future<Answer<wire::OpenAttempt>>> open_on(const Participants& participants,
                                                         AttemptId attempt);

  const Node& node_;
  const Target target_;
  const TransactionId id_;
  std::map<AttemptId, Running> running_;
  std::map<AttemptId, Finished> finished_;
  std::map<NodeId, Member> involved_;
  Receipts imported_ids_;
  std::uint32_t next_own_slice_ = UINT32_MAX;
};

}  // namespace hh
