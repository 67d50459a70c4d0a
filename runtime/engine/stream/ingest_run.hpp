// One ingest, as the node that is responsible for it runs it.
//
// Each commit moves the table's position in the topic, on the condition that it is still where
// these records were read from. So a record is taken once, whatever fails, and even while two nodes
// run the same ingest. After any failure the run starts again from the table's position.
#pragma once

#include "runtime/base/inbox.hpp"
#include "runtime/engine/stream/ingest_batch.hpp"
#include "runtime/engine/stream/ingest_start.hpp"

namespace hh {

using IngestState = wire::ReportIngests::State;

struct IngestReport {
  std::string project;
  std::string name;
  IngestState state = IngestState::RUNNING;
  std::string fault;
  std::optional<std::int64_t> lag;  // In offsets.
  StreamPosition position;
};

void encode(const IngestReport& report, wire::ReportIngests::Report::Builder out);
IngestReport decode(wire::ReportIngests::Report::Reader in);

inline NodeId runner_of(const ClusterView& view, const Ingest& ingest) {
  return view.responsible_for(ingest.table.high);
}

// Belongs to the ingester actor. Whoever awaits a call must keep it alive.
class IngestRun {
 public:
  IngestRun(const Node& node, Brokers& brokers, Inbox<WriteRows>& coordinator, std::string project,
            Ingest ingest);

  Future<> run();  // Never fails, and ends soon after stop().
  void stop() { stopped_ = true; }

  const Ingest& ingest() const { return ingest_; }
  const IngestReport& last_report() const { return report_; }
  Future<IngestReport> fresh_report();

 private:
  // From one start to the next failure.
  struct Reading {
    std::shared_ptr<const Snapshot> table;
    StreamPosition stored;
    std::uint64_t checked_event = 0;
    TopicLink topic;
    std::shared_ptr<kafka::Consumer> consumer;
    std::unique_ptr<RecordReader> reader;
  };
  struct Gathered {
    ParsedRecords records;
    Offsets next;
    RecordFormat format{};
    ClaimRef memory;
  };

  Future<> follow_topic();
  Future<IngestTable> look_around();
  Future<Gathered> gather(Reading& reading, Future<> storing, Instant due);
  Future<> store(Reading& reading, Gathered gathered);
  Future<> store_rejects(const std::vector<RejectedRecord>& rejected, const Reading& reading);
  std::function<Future<>()> precondition(const Reading& reading) const;
  void note_progress(const StreamPosition& stored, const kafka::TopicState& topic);
  void note_state(IngestState state, std::string fault = "");

  const Node& node_;
  Brokers& brokers_;
  Inbox<WriteRows>& coordinator_;
  const Ingest ingest_;
  IngestReport report_;
  std::optional<TopicLink> topic_;  // While the brokers answer.
  bool stopped_ = false;
};

}  // namespace hh
