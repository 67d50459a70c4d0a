// Every actor, and the requests that it takes. A Call<...> comes from another process, or from this
// one by the same road; schema/wire.capnp explains those. The engine declares the requests that
// it sends itself: ReadBlock, ReadRanges, RebuildRun, ChangeTable, EditTable and WriteRows.
#pragma once

#include "actors/actor.hpp"
#include "actors/settings.hpp"
#include "hippos/options.hpp"
#include "runtime/base/semaphore.hpp"
#include "runtime/client/publish/publication.hpp"
#include "runtime/engine/change/requests.hpp"
#include "runtime/engine/coordinator/transaction.hpp"
#include "runtime/engine/read/part_reader.hpp"
#include "runtime/engine/repair/inventory.hpp"
#include "runtime/engine/stream/ingest_run.hpp"
#include "runtime/engine/write/attempt.hpp"
#include "runtime/meta/admin/draft.hpp"
#include "runtime/meta/catalog/node.hpp"

namespace hh {

// Runs one publish, and answers when it is durable.
struct Publish {
  using Reply = PublishResult;
  PublishOptions options;
};

// A table's history up to a version, from disk or from other nodes.
struct LoadHistory {
  using Reply = HistoryRef;
  TableId table;
  Version version;
};

// Histories::start_at().
struct StartHistoryAt {
  using Reply = void;
  TableId table;
  Version version;
};

// The newest commit on this node's disk: a table's, or the cluster's if the id is zero.
struct NewestCommit {
  using Reply = std::optional<Commit>;
  TableId table;
};

// Gossips this node's inventory, if it is given, and tells what has been heard.
struct ShareInventory {
  using Reply = ClusterNews;
  std::optional<Inventory> mine;
};

// An open attempt's layout and writers.
struct FindAttempt {
  using Reply = AttemptRef;
  AttemptId attempt;
};

// DirectoryStore::open().
struct OpenDirectory {
  using Reply = void;
  std::string admin_token;
};

// The directory as ZooKeeper has it now.
struct RefreshDirectory {
  using Reply = DirectoryRef;
};

// Answers once every node goes by the result.
struct ChangeDirectory {
  using Reply = DirectoryRef;
  Bearer caller;
  DirectoryEdit edit;
};

// Checks the data folder against ZooKeeper, enters the ring and starts the other actors. Answers
// with the cluster's id once the node can serve.
struct Join {
  using Reply = ClusterId;
  ClusterId known_cluster;
  std::string admin_token;
  std::vector<std::string> without;  // Nodes not to wait for.
};

// Tells ZooKeeper that the node is up. The supervisor then keeps it so.
struct Announce {
  using Reply = void;
};

struct VacuumTables {
  using Reply = std::vector<VacuumReport>;
  VacuumRequest request;
};

struct OpenImport {
  using Reply = OpenedImport;
  Caller caller;
  ImportRequest request;
};

// The node that takes an import's parts need not be one of those that store them.
struct FindImportAttempt {
  using Reply = AttemptRef;
  Caller caller;
  TransactionId transaction;
  AttemptId attempt;
};

// Its holders have been sent all of its bytes.
struct AddImportedPart {
  using Reply = void;
  Caller caller;
  TransactionId transaction;
  AttemptId attempt;
  Part part;
};

struct AddImportedIds {
  using Reply = void;
  Caller caller;
  TransactionId transaction;
  Receipts ids;
};

// Answers with the replicas that it has dropped.
struct HearFromSource {
  using Reply = std::vector<TableName>;
  SourceNews news;
};

// An HTTP client's heartbeat.
struct KeepOpen {
  using Reply = void;
  TransactionId transaction;
  Caller caller;
};

// A user has gone, so its transactions are to be aborted.
struct ConnectionClosed {
  using Reply = void;
  ConnectionId connection;
};

// Of the ingests that this node runs, without asking anyone.
struct LastIngestReports {
  using Reply = std::vector<IngestReport>;
};

// Answers once the cluster's Kafka brokers, if it has any, go by the directory as it is now.
struct UpdateBrokerAccess {
  using Reply = void;
};

// One of the supervisor's actors has ended, and `restart` starts it again.
struct ActorCrashed {
  using Reply = void;
  std::string name;
  Job restart;
};

using Publisher = Actor<Publish>;
using Segregator = Actor<Call<wire::Chunk>, Call<wire::Resegregate>>;
using Rewriter =
    Actor<RebuildRun, Call<wire::FindRows>, Call<wire::RewriteParts>, Call<wire::WriteRuns>>;
using PartWriter = Actor<FindAttempt, Call<wire::OpenAttempt>, Call<wire::Rows>,
                         Call<wire::FlushAttempt>, Call<wire::StoreCopy>, Call<wire::SealAttempt>,
                         Call<wire::DiscardAttempt>, Call<wire::CloseTransaction>>;
using MetadataGossiper =
    Actor<LoadHistory, StartHistoryAt, NewestCommit, ShareInventory, Call<wire::StoreMetadata>,
          Call<wire::FetchMetadata>, Call<wire::FetchCheckpoint>, Call<wire::Gossip>,
          Call<wire::FetchRing>, Call<wire::Ping>>;
using PartitionReader = Actor<ReadBlock, ReadRanges, Call<wire::FetchRange>, Call<wire::LookUp>>;
using Repairer = Actor<Call<wire::ListCopies>, Call<wire::ConfirmCopies>, Call<wire::OldestHeld>,
                       Call<wire::Sweep>, Call<wire::CheckCopies>>;
using Registrar = Actor<OpenDirectory, RefreshDirectory, ChangeDirectory,
                        Call<wire::StoreDirectory>, Call<wire::ReadAudit>>;
using CoordinatorActor =
    Actor<ChangeTable, EditTable, WriteRows, OpenImport, FindImportAttempt, AddImportedPart,
          AddImportedIds, HearFromSource, KeepOpen, ConnectionClosed, Call<wire::Describe>,
          Call<wire::Begin>, Call<wire::BeginAttempt>, Call<wire::FinishAttempt>,
          Call<wire::Commit>, Call<wire::Abort>>;
using UpkeepActor = Actor<VacuumTables>;
using Ingester = Actor<LastIngestReports, Call<wire::ReportIngests>>;
using BrokerGuard = Actor<UpdateBrokerAccess>;
using Supervisor = Actor<Join, Announce, ActorCrashed>;

// A node's actors. The supervisor starts the others.
struct NodeActors {
  std::unique_ptr<MetadataGossiper> gossiper;
  std::unique_ptr<PartWriter> writer;
  std::unique_ptr<Segregator> segregator;
  std::unique_ptr<Rewriter> rewriter;
  std::unique_ptr<PartitionReader> reader;
  std::unique_ptr<Repairer> repairer;
  std::unique_ptr<Registrar> registrar;
  std::unique_ptr<CoordinatorActor> coordinator;
  std::unique_ptr<UpkeepActor> upkeep;
  std::unique_ptr<Ingester> ingester;  // These two are null in a simulation.
  std::unique_ptr<BrokerGuard> broker_guard;
  std::unique_ptr<Supervisor> supervisor;
};

// What a publisher needs of its process.
struct Client {
  ActorSystem& system;
  const Env& env;
  Peers& peers;
  FindNodes find_nodes;
  CountRows count_rows;
};

// Ends a node that cannot safely go on or, with `cancelled`, that has been removed.
using GiveUp = std::function<void(const Error&)>;

// Each makes an actor that has yet to be started. The arguments must outlive it.
std::unique_ptr<Publisher> make_publisher(const Client& client);
std::unique_ptr<Segregator> make_segregator(ActorSystem& system, const Node& node,
                                            PartWriter& writer, PartitionReader& reader);
std::unique_ptr<Rewriter> make_rewriter(ActorSystem& system, const Node& node, PartWriter& writer,
                                        PartitionReader& reader);
std::unique_ptr<PartWriter> make_part_writer(ActorSystem& system, const Node& node,
                                             std::size_t write_buffer_bytes);
std::unique_ptr<MetadataGossiper> make_metadata_gossiper(ActorSystem& system, const Node& node);
std::unique_ptr<PartitionReader> make_partition_reader(ActorSystem& system, const Node& node,
                                                       const NodeActors& actors);
std::unique_ptr<Repairer> make_repairer(ActorSystem& system, const Node& node,
                                        MetadataGossiper& gossiper, PartitionReader& reader,
                                        const RepairSettings& settings);
std::unique_ptr<Registrar> make_registrar(ActorSystem& system, const Node& node);
std::unique_ptr<CoordinatorActor> make_coordinator(ActorSystem& system, const Node& node,
                                                   Duration client_timeout);
std::unique_ptr<UpkeepActor> make_upkeep(ActorSystem& system, const Node& node,
                                         CoordinatorActor& coordinator, Duration interval);
std::unique_ptr<Ingester> make_ingester(ActorSystem& system, const Node& node, Brokers& brokers,
                                        CoordinatorActor& coordinator);
std::unique_ptr<BrokerGuard> make_broker_guard(ActorSystem& system, const Node& node,
                                               Brokers& brokers);
std::unique_ptr<Supervisor> make_supervisor(ActorSystem& system, const Node& node,
                                            Coordination& zookeeper, const NodeActors& actors,
                                            const GiveUp& give_up);

}  // namespace hh
