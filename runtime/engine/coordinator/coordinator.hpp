#pragma once

#include <map>

#include "runtime/engine/coordinator/write_target.hpp"

namespace hh {

// The transactions that one node coordinates, each tied to the connection that began it, or for
// HTTP clients to their heartbeats. Belongs to the coordinator actor.
class Coordinator {
 public:
  using TransactionRef = std::shared_ptr<Transaction>;

  Coordinator(const Node& node, Duration max_silence)
      : node_(node), max_silence_(max_silence), committer_(node) {}

  Future<Packet> handle(Call<wire::Describe> call);
  Future<Packet> handle(Call<wire::Begin> call);
  Future<Packet> handle(Call<wire::BeginAttempt> call);
  Future<Packet> handle(Call<wire::FinishAttempt> call);
  Future<Packet> handle(Call<wire::Commit> call);
  Future<Packet> handle(Call<wire::Abort> call);

  // Opens a transaction for a caller that may write. `complete` gets the proposal to add the parts
  // that were sent, and makes it the one to commit.
  using Completion = std::function<Future<Proposal>(Transaction&, Committer&, Proposal)>;
  Future<TransactionId> open_for(Caller caller, Transaction::Target target,
                                 Completion complete = {});
  Transaction& import_of(const Caller& caller, TransactionId id);  // One with a Completion.

  TransactionRef keep_open(TransactionId id, const Caller& caller);
  std::size_t open_transactions() const { return open_.size(); }
  void abort_silent();
  Future<> abort_all_of(ConnectionId connection);

  // A transaction that no client has a part in. `work` gives nothing if there is nothing to commit.
  using Work = std::function<Future<std::optional<Committed>>(Transaction&, Committer&)>;
  Future<std::optional<Commit>> run_alone(Transaction::Target target, Work work);

 private:
  struct Open {
    ConnectionId connection;
    TransactionRef transaction;
    Instant heard;
    Completion complete;
  };

  template <class Request>
  TransactionRef transaction_of(const Call<Request>& call);
  Future<std::optional<Committed>> commit_publish(Transaction& transaction, Proposal proposal,
                                                  std::vector<Part> removals, Completion complete);
  Future<std::optional<Committed>> conclude(TransactionRef transaction,
                                            Future<std::optional<Committed>> commit);
  Future<> abandon(const TransactionRef& transaction, std::string_view why);
  Future<> close(TransactionRef transaction);
  Future<> keep_closing(TransactionRef transaction);

  const Node& node_;
  const Duration max_silence_;
  Committer committer_;
  std::map<TransactionId, Open> open_;
  std::set<ConnectionId> connected_;  // Those that have begun a transaction.
};

}  // namespace hh
