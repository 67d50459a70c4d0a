// Runs every transaction that begins on this node: publishes, imports and other changes to tables.
#include "actors/caf_actor.hpp"
#include "actors/protocols.hpp"
#include "runtime/engine/change/imports.hpp"
#include "runtime/engine/coordinator/attempt_opening.hpp"

namespace hh {
namespace {

constexpr Duration silence_check_interval{1000};

class CoordinatorState {
 public:
  CoordinatorState(const Node& node, Duration client_timeout)
      : node_(node),
        // Writers over HTTP are heard from only every 10 or 20 s.
        coordinator_(node, 2 * client_timeout),
        changes_(node, coordinator_),
        imports_(node, coordinator_, changes_) {}

  Future<> run() {
    while (true) {
      co_await node_.env.clock.sleep(silence_check_interval);
      coordinator_.abort_silent();
      node_.counters->open_transactions = coordinator_.open_transactions();
    }
  }

  Future<Changed> handle(ChangeTable request) {
    return changes_.apply(std::move(request.name), std::move(request.change),
                          std::move(request.context));
  }
  Future<Changed> handle(EditTable request) {
    return changes_.edit(std::move(request.seen), request.change, std::move(request.terms),
                         std::move(request.fill));
  }
  Future<Commit> handle(WriteRows request) {
    const auto written =
        coordinator_.run_alone(request.target, [&](Transaction& open, Committer& committer) {
          return write_own_rows(node_, open, committer, request);
        });
    const std::optional<Commit> commit = co_await written;
    co_return commit.value();
  }
  Future<OpenedImport> handle(OpenImport asked) {
    return imports_.open(std::move(asked.caller), std::move(asked.request));
  }
  Future<AttemptRef> handle(FindImportAttempt request) {
    const Transaction& open = coordinator_.import_of(request.caller, request.transaction);
    const Participants& participants = open.participants(request.attempt);
    co_return std::make_shared<Attempt>(
        attempt_as_seen_by(participants.nodes.front().id, open, request.attempt, participants));
  }
  Future<> handle(AddImportedPart request) {
    coordinator_.import_of(request.caller, request.transaction)
        .add_stored_part(request.attempt, std::move(request.part));
    co_return;
  }
  Future<> handle(AddImportedIds request) {
    coordinator_.import_of(request.caller, request.transaction)
        .add_imported_ids(std::move(request.ids));
    co_return;
  }
  Future<std::vector<TableName>> handle(HearFromSource heard) {
    return imports_.hear(std::move(heard.news));
  }
  Future<> handle(KeepOpen request) {
    coordinator_.keep_open(request.transaction, request.caller);
    co_return;
  }
  Future<> handle(ConnectionClosed closed) { return coordinator_.abort_all_of(closed.connection); }

  template <class Request>
  Future<Packet> handle(Call<Request> call) {
    return coordinator_.handle(std::move(call));
  }

 private:
  const Node& node_;
  Coordinator coordinator_;
  TableChanges changes_;
  Imports imports_;
};

}  // namespace

std::unique_ptr<CoordinatorActor> make_coordinator(ActorSystem& system, const Node& node,
                                                   Duration client_timeout) {
  return CafActor<CoordinatorState, CoordinatorActor>::make(system, [&node, client_timeout] {
    return std::make_shared<CoordinatorState>(node, client_timeout);
  });
}

}  // namespace hh
