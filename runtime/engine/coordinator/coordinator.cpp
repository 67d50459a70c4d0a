#include "runtime/engine/coordinator/coordinator.hpp"

#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"
#include "runtime/engine/coordinator/deletion.hpp"
#include "runtime/engine/coordinator/upsert.hpp"
#include "runtime/meta/catalog/permissions.hpp"
#include "runtime/meta/catalog/publish_messages.hpp"
#include "runtime/query/predicate.hpp"

namespace hh {
namespace {

constexpr std::size_t max_transactions = 128;
constexpr Duration close_pause{1000};

std::vector<AttemptId> attempts_in(capnp::List<schema::Id>::Reader ids) {
  std::vector<AttemptId> attempts;
  for (const auto id : ids) attempts.push_back(decode_id<AttemptId>(id));
  return attempts;
}

LogFields log_fields(const Transaction& transaction) {
  return {{"request", transaction.id().hex()}, {"table", transaction.target().name.full()}};
}

}  // namespace

template <class Request>
Coordinator::TransactionRef Coordinator::transaction_of(const Call<Request>& call) {
  return keep_open(decode_id<TransactionId>(call.get().getTransaction()), call.caller);
}

Coordinator::TransactionRef Coordinator::keep_open(TransactionId id, const Caller& caller) {
  const auto found = open_.find(id);
  if (found != open_.end()) {
    const Transaction::Target& target = found->second.transaction->target();
    last_known_rights(node_, caller.bearer).require_writer(target.user, target.name.project);
  }
  if (found == open_.end() || found->second.connection != caller.connection) {
    fail(Code::unavailable, "the transaction has ended, or {} has lost touch with its client",
         node_.self.name);
  }
  found->second.heard = node_.env.clock.now();
  return found->second.transaction;
}

Future<Packet> Coordinator::handle(Call<wire::Describe> call) {
  const Rights rights = co_await current_rights(node_, call.caller.bearer);
  const auto resolving = resolve_name(node_, TableName::parse(text_of(call.get().getTable())));
  const TableName name = co_await resolving;
  // With no id, it is asked only so as to shard another table like this one.
  if (call.get().getPublishId().size() > 0) rights.require_owner(name.project);
  const ClusterView view = co_await node_.membership.refresh();
  const auto head = co_await node_.catalog.find(name);
  rights.require_reader(head ? head->current().table : TableId{}, name);
  std::shared_ptr<const Layout> layout;
  std::optional<Receipt> earlier;
  if (head) {
    const HistoryRef history = co_await node_.histories.load_head(head->current());
    layout = history->layout(head->current().version);
    earlier =
        co_await committer_.earlier_publish(head->current(), text_of(call.get().getPublishId()));
  }
  co_return call.reply([&](wire::Describe::Reply::Builder out) {
    encode(*view.ring, out.initRing());
    if (head) encode(head->current(), out.initHead());
    if (head) encode(*layout, out.initLayout());
    if (earlier) encode_outcome({head->current(), *earlier, true}, out.initEarlier());
    out.setTable(name.full());
  });
}

Future<Packet> Coordinator::handle(Call<wire::Begin> call) {
  const auto in = call.get();
  connected_.insert(call.caller.connection);
  const Rights rights = co_await current_rights(node_, call.caller.bearer);
  const auto resolving = resolve_name(node_, TableName::parse(text_of(in.getTable())));
  TableName name = co_await resolving;
  rights.require_owner(name.project);
  name.check_not_of_files();
  name.project = rights.directory().project(name.project).name;
  Transaction::Target target = co_await target_of_publish(node_, name, in);
  target.terms.user = target.user = rights.user();
  if (in.getIfVersion() >= 0) target.terms.if_version = static_cast<Version>(in.getIfVersion());
  target.digests_rows = is_users_id(text_of(in.getPublishId()));
  const TableId table = target.table;
  target.replace_where = text_of(in.getReplaceWhere());
  Predicate::parse(target.replace_where, target.layout->schema);
  const auto opened = open_for(call.caller, std::move(target));
  const TransactionId id = co_await opened;
  co_return call.reply([&](auto out) {
    encode(id, out.initTransaction());
    encode(table, out.initTable());
  });
}

Transaction& Coordinator::import_of(const Caller& caller, TransactionId id) {
  const TransactionRef transaction = keep_open(id, caller);
  // Only an import checks that its parts are the ones that it expects.
  if (!open_.at(id).complete) fail(Code::invalid, "only an import takes whole parts, or ids");
  return *transaction;
}

Future<TransactionId> Coordinator::open_for(Caller caller, Transaction::Target target,
                                            Completion complete) {
  if (open_.size() >= max_transactions) {
    fail(Code::busy, "{} is already coordinating {} publishes", node_.self.name, max_transactions);
  }

  const auto transaction = std::make_shared<Transaction>(node_, std::move(target));
  const auto opened = transaction->open();
  const auto error = co_await failure_of(opened);
  if (error || (caller.connection != this_process && !connected_.contains(caller.connection))) {
    keep_closing(transaction).detach("closing a transaction");
    throw error.value_or(Error(Code::cancelled, "the client has gone"));
  }
  open_.emplace(transaction->id(),
                Open{caller.connection, transaction, node_.env.clock.now(), std::move(complete)});
  co_return transaction->id();
}

Future<Packet> Coordinator::handle(Call<wire::BeginAttempt> call) {
  const TransactionRef transaction = transaction_of(call);
  const bool task = call.get().getTask();
  if (!task) transaction->discard_attempts_of(call.get().getSlice());
  auto begun = co_await transaction->begin_attempt(call.get().getSlice());
  Participants& participants = begun.second;
  if (task && transaction->target().layout->keys.empty()) {
    participants.nodes = {participants.nodes[node_.env.random.next() % participants.nodes.size()]};
  }
  co_return call.reply([&](wire::BeginAttempt::Reply::Builder out) {
    encode(begun.first, out.initAttempt());
    encode_all(participants.nodes, out.initSegregators(participants.nodes.size()));
    out.setChunksAtOnce(participants.cores + participants.nodes.size());
  });
}

Future<Packet> Coordinator::handle(Call<wire::FinishAttempt> call) {
  const TransactionRef transaction = transaction_of(call);
  co_await transaction->finish_attempt(decode_id<AttemptId>(call.get().getAttempt()),
                                       call.get().getRecords());
  co_return call.reply();
}

Future<Packet> Coordinator::handle(Call<wire::Commit> call) {
  const TransactionRef transaction = transaction_of(call);
  const auto in = call.get();
  if (std::max(in.getPublishId().size(), in.getInputDigest().size()) > max_receipt_text_bytes) {
    fail(Code::invalid, "a publish id or digest is over {} bytes", max_receipt_text_bytes);
  }
  Proposal proposal = transaction->propose(attempts_in(in.getAttempts()));
  std::vector<Part> removals = transaction->parts_of(attempts_in(in.getRemovals()));
  proposal.manifest.publish_id = text_of(in.getPublishId());
  proposal.manifest.input_digest = text_of(in.getInputDigest());
  proposal.notation = decode(in.getNotation());
  proposal.author = call.caller.bearer;
  if (in.hasBasedOnTable())
    proposal.based_on = {decode_id<TableId>(in.getBasedOnTable()), Version{in.getBasedOnVersion()}};
  // From here it goes on without the client.
  Completion complete = std::move(open_.extract(transaction->id()).mapped().complete);
  const auto commit =
      commit_publish(*transaction, std::move(proposal), std::move(removals), std::move(complete));
  const auto outcome = co_await conclude(transaction, commit);
  const Committed& committed = outcome.value();
  co_return call.reply([&](auto out) { encode_outcome(committed, out.initOutcome()); });
}

Future<std::optional<Committed>> Coordinator::commit_publish(Transaction& transaction,
                                                             Proposal proposal,
                                                             std::vector<Part> removals,
                                                             Completion complete) {
  if (complete) {
    const auto completed = complete(transaction, committer_, std::move(proposal));
    proposal = co_await completed;
  } else if (proposal.change == Change::REPLACE) {
    const auto extended = with_deletion(node_, transaction, committer_, proposal, {});
    proposal = co_await extended;
  } else if (proposal.change == Change::OVERWRITE &&
             (proposal.manifest.layout || proposal.settings)) {
    const auto fitted = with_redefinition(node_, transaction, committer_, proposal);
    proposal = co_await fitted;
  }
  if (!complete && (!removals.empty() || !transaction.target().layout->primary_key.empty())) {
    const auto decided =
        with_upsert(node_, transaction, committer_, std::move(proposal), std::move(removals));
    proposal = co_await decided;
  }
  const TableName before = proposal.name;
  const auto commit = transaction.commit(committer_, std::move(proposal));
  Committed committed = co_await commit;
  if (!committed.commit.name.matches(before) && !committed.repeated) {
    // A record that stays does no harm.
    const auto forgotten = node_.catalog.forget_name(before, committed.commit);
    co_await failure_of(forgotten);
  }
  co_return committed;
}

Future<Packet> Coordinator::handle(Call<wire::Abort> call) {
  const TransactionRef transaction = transaction_of(call);
  if (call.get().hasAttempt()) {
    transaction->discard_attempt(decode_id<AttemptId>(call.get().getAttempt()));
  } else {
    co_await close(transaction);
  }
  co_return call.reply();
}

void Coordinator::abort_silent() {
  const Instant now = node_.env.clock.now();
  for (auto it = open_.begin(); it != open_.end();) {
    const Open open = (it++)->second;
    if (open.connection == this_process && now - open.heard > max_silence_) {
      abandon(open.transaction, "aborted: its client is silent").detach("aborting a transaction");
    }
  }
}

Future<> Coordinator::abort_all_of(ConnectionId connection) {
  connected_.erase(connection);
  std::vector<TransactionRef> orphans;
  for (const auto& [id, open] : open_) {
    if (open.connection == connection) orphans.push_back(open.transaction);
  }
  for (const TransactionRef& transaction : orphans)
    co_await abandon(transaction, "aborted: its client has gone");
}

Future<std::optional<Commit>> Coordinator::run_alone(Transaction::Target target, Work work) {
  const auto transaction = std::make_shared<Transaction>(node_, std::move(target));
  const auto opened = transaction->open();
  if (const auto error = co_await failure_of(opened)) {
    keep_closing(transaction).detach("closing a transaction");
    throw Error(*error);
  }
  const auto commit = work(*transaction, committer_);
  const auto committed = co_await conclude(transaction, commit);
  if (!committed) co_return std::nullopt;
  co_return committed->commit;
}

Future<std::optional<Committed>> Coordinator::conclude(TransactionRef transaction,
                                                       Future<std::optional<Committed>> commit) {
  co_await failure_of(commit);
  co_await close(transaction);
  LogFields fields = log_fields(*transaction);
  if (commit.error()) {
    ++node_.counters->failed_commits;
    fields.push_back({"code", std::string(code_name(commit.error()->code()))});
    log_with(spdlog::level::warn, commit.error()->what(), fields);
  }
  std::optional<Committed> committed = commit.take();
  if (committed && !committed->repeated) {
    const std::uint64_t rows = committed->commit.rows_added;
    ++node_.counters->commits;
    node_.counters->committed_rows += rows;
    fields.push_back({"version", raw(committed->commit.version)});
    fields.push_back({"rows", rows});
    log_with(spdlog::level::info, "committed", fields);
  }
  co_return committed;
}

Future<> Coordinator::abandon(const TransactionRef& transaction, std::string_view why) {
  ++node_.counters->abandoned_transactions;
  log_with(spdlog::level::info, why, log_fields(*transaction));
  return close(transaction);
}

Future<> Coordinator::close(TransactionRef transaction) {
  open_.erase(transaction->id());
  const auto closed = transaction->close();
  if (const auto error = co_await failure_of(closed))
    keep_closing(transaction).detach("closing a transaction");
}

// A lease that outlived its transaction would keep the files for as long as this node runs.
Future<> Coordinator::keep_closing(TransactionRef transaction) {
  const Node& node = node_;
  while (true) {
    const auto closed = transaction->close();
    if (const auto error = co_await failure_of(closed); !error) co_return;
    co_await node.env.clock.sleep(close_pause);
  }
}

}  // namespace hh
