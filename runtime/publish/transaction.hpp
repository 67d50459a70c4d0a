#pragma once

#include <map>

#include "runtime/catalog/committer.hpp"

namespace hh {

// The members that answer now, and how many cores they have in all.
struct Participants {
  std::shared_ptr<const Ring> ring;
  std::vector<Member> nodes;
  std::uint32_t cores = 0;
};

// Throws `unavailable` if fewer than `replicas` answer.
Future<Participants> find_participants(const Node& node, std::uint32_t replicas);

// One change to a table, as its coordinator runs it: the lease, the attempts, and the commit.
// Belongs to the supervisor actor; whoever awaits a call must keep it alive.
class Transaction {
 public:
  struct Target {
    TableName name;
    TableId table;
    Change change = Change::APPEND;
    std::shared_ptr<const Layout> layout;
    Version layout_version{};
  };

  Transaction(const Node& node, Target target);
  TransactionId id() const { return id_; }
  const Target& target() const { return target_; }

  Future<> open();
  Future<std::pair<AttemptId, Participants>> begin_attempt(std::uint32_t slice);
  void discard_attempt(AttemptId attempt);
  void discard_attempts_of(std::uint32_t slice);  // Those that have not finished.
  Future<> finish_attempt(AttemptId attempt, std::uint64_t records);
  Future<Committed> commit(Committer& committer, std::vector<AttemptId> attempts,
                           std::string publish_id, std::string input_digest,
                           std::optional<Version> follows = {});

  // Gives up the lease, and tells the nodes to clean up. Fails only if the lease may still stand.
  Future<> close();

 private:
  struct Running {
    std::uint32_t slice;
    std::vector<Member> nodes;
  };
  struct Finished {
    std::uint32_t slice;
    std::vector<Part> parts;
  };

  std::vector<Part> parts_of(const std::vector<AttemptId>& attempts) const;

  const Node& node_;
  const Target target_;
  const TransactionId id_;
  std::map<AttemptId, Running> running_;
  std::map<AttemptId, Finished> finished_;
  std::map<NodeId, Member> involved_;
};

}  // namespace hh
