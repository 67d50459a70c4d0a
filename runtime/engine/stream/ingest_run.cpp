#include "runtime/engine/stream/ingest_run.hpp"

#include <spdlog/spdlog.h>

#include "runtime/engine/coordinator/write_target.hpp"
#include "runtime/meta/catalog/permissions.hpp"

namespace hh {
namespace {

constexpr std::size_t most_gathered_bytes = 128 * mib;
constexpr Duration read_patience{50};
constexpr Duration linger{800};
constexpr Duration idle_check_interval{1000};
constexpr Duration retry_pause{500};
constexpr Duration failed_pause{5000};

// Says only that the run is to start again from the table.
[[noreturn]] void start_again() { fail(Code::cancelled, "the table or the ingest has changed"); }

// A rollback, an import or another node may have moved the position.
Future<> check_table(const Node& node, std::shared_ptr<const Snapshot> read, std::string source,
                     StreamPosition stored) {
  const IngestTable table = co_await read_ingest_table(node, read->commit.table);
  const Commit& now = table.outline->commit;
  if (table.position_in(source) != stored || now.layout_version != read->commit.layout_version ||
      now.origin.role != TableRole::PRIMARY || !now.name.matches(read->commit.name))
    start_again();
}

// A change of the directory and a commit cannot pass each other, so a pause holds at once.
Future<> check_still_wanted(const Node& node, std::string project, Ingest ingest) {
  const DirectoryRef directory = co_await read_directory(node);
  const auto& ingests = directory->project(project).ingests;
  if (const auto found = ingests.find(ingest.name);
      found == ingests.end() || found->second != ingest)
    start_again();
  if (ingest.brokers.empty()) topic_of(*directory, project, ingest);
}

Future<> both(Future<> first, Future<> second) {
  return all_of(std::vector{std::move(first), std::move(second)});
}

Future<> nothing() { co_return; }

// No user's name has a dot.
void sign(Transaction::Target& target, const Ingest& ingest) {
  target.terms.user = target.user = "ingest." + ingest.name;
}

}  // namespace

void encode(const IngestReport& report, wire::ReportIngests::Report::Builder out) {
  out.setProject(report.project);
  out.setName(report.name);
  out.setState(report.state);
  out.setFault(report.fault);
  out.setLag(report.lag.value_or(-1));
  encode(report.position, out.initPosition());
}

IngestReport decode(wire::ReportIngests::Report::Reader in) {
  return {text_of(in.getProject()),
          text_of(in.getName()),
          std::min(in.getState(), IngestState::FAILED),
          text_of(in.getFault()),
          in.getLag() < 0 ? std::nullopt : std::optional(in.getLag()),
          decode(in.getPosition())};
}

IngestRun::IngestRun(const Node& node, Brokers& brokers, Inbox<WriteRows>& coordinator,
                     std::string project, Ingest ingest)
    : node_(node),
      brokers_(brokers),
      coordinator_(coordinator),
      ingest_(std::move(ingest)),
      report_{std::move(project), ingest_.name,
              ingest_.paused ? IngestState::PAUSED : IngestState::RUNNING} {}

Future<> IngestRun::run() {
  while (!stopped_) {
    const auto followed = follow_topic();
    const auto error = co_await failure_of(followed);
    const Code code = error ? error->code() : Code::cancelled;
    const bool may_pass = code == Code::unavailable || code == Code::busy;
    if (code != Code::cancelled) {
      topic_.reset();
      note_state(may_pass ? IngestState::RETRYING : IngestState::FAILED, error->what());
    }
    const Duration pause = may_pass || code == Code::cancelled ? retry_pause : failed_pause;
    co_await node_.env.clock.sleep(pause);
  }
}

void IngestRun::note_state(IngestState state, std::string fault) {
  if (ingest_.paused) state = IngestState::PAUSED;
  if (state != report_.state) {
    const auto level = state == IngestState::FAILED     ? spdlog::level::err
                       : state == IngestState::RETRYING ? spdlog::level::warn
                                                        : spdlog::level::info;
    spdlog::log(level, "ingest {}.{} {}", report_.project, ingest_.name,
                fault.empty() ? "has no fault now" : "has stopped: " + fault);
  }
  report_.state = state;
  report_.fault = std::move(fault);
  if (state == IngestState::RETRYING) report_.lag.reset();
}

void IngestRun::note_progress(const StreamPosition& stored, const kafka::TopicState& topic) {
  report_.position = stored;
  report_.position.offsets = ingest_.next_after(stored, topic.end.size());
  report_.lag = 0;
  for (std::size_t p = 0; p < topic.end.size(); ++p)
    *report_.lag += std::max<std::int64_t>(topic.end[p] - report_.position.offsets[p], 0);
}

Future<IngestTable> IngestRun::look_around() {
  IngestTable table = co_await read_ingest_table(node_, ingest_.table);
  const StreamPosition stored = table.position_in(ingest_.source);
  report_.position = stored;
  std::optional<TopicLink> link = topic_;
  const DirectoryRef directory = node_.access->directory();
  const std::string project = report_.project;
  const kafka::TopicState topic = co_await brokers_.run([&] {
    if (!link || ingest_.brokers.empty()) link = brokers_.link(*directory, project, ingest_);
    return link->describe();
  });
  topic_ = link;
  note_progress(stored, topic);
  check_can_go_on(ingest_, report_.position.offsets, topic);
  co_return table;
}

Future<IngestReport> IngestRun::fresh_report() {
  if (report_.state != IngestState::RETRYING) {
    const auto looked = look_around();
    if (const auto error = co_await failure_of(looked); error && report_.fault.empty()) {
      const bool may_pass = error->code() == Code::unavailable;
      note_state(may_pass ? IngestState::RETRYING : IngestState::FAILED, error->what());
    }
  }
  co_return report_;
}

Future<> IngestRun::follow_topic() {
  Reading reading{.checked_event = node_.counters->last_event};
  const IngestTable table = co_await look_around();
  const Commit& commit = table.outline->commit;
  if (ingest_.paused || commit.origin.role != TableRole::PRIMARY) {
    note_state(IngestState::STANDBY);
    co_return co_await node_.env.clock.sleep(idle_check_interval);
  }
  reading.table = table.outline;
  reading.stored = table.position_in(ingest_.source);
  reading.topic = topic_.value();
  RecordOptions options = ingest_.options;
  if (options.format == RecordFormat::UNSETTLED) options.format = reading.stored.format;
  const Offsets from = report_.position.offsets;
  co_await brokers_.run([&] {
    reading.reader = std::make_unique<RecordReader>(RecordTarget(
        commit.name.full(), *table.outline->layout, commit.settings.notation, options));
    reading.consumer = brokers_.consumer(reading.topic, from);
  });

  // The next records are read while the last ones are stored.
  Future<> storing = nothing();
  for (Instant due = node_.env.clock.now(); !stopped_;) {
    const auto gathering = gather(reading, storing, due);
    const auto error = co_await failure_of(gathering);
    co_await storing;
    // The library's own words for missing offsets do not say which.
    if (error && error->code() == Code::conflict) co_await look_around();
    Gathered gathered = gathering.take();
    // After a full commit it is behind, and does not wait.
    if (gathered.records.records > 0 && gathered.records.bytes < most_gathered_bytes)
      due = node_.env.clock.now() + Duration(ingest_.interval_ms);
    storing = stopped_ ? nothing() : store(reading, std::move(gathered));
  }
  co_await storing;
}

Future<IngestRun::Gathered> IngestRun::gather(Reading& reading, Future<> storing, Instant due) {
  Gathered gathered{.memory = node_.memory.claim()};
  ParsedRecords& records = gathered.records;
  const Instant idle_until = node_.env.clock.now() + idle_check_interval;
  const Instant linger_until = node_.env.clock.now() + linger;
  const kafka::Consumer::Take parse = [&](auto some) { reading.reader->read(some, records); };
  while (!stopped_ && records.bytes < most_gathered_bytes) {
    const std::uint64_t before = records.records;
    co_await brokers_.run([&] { reading.consumer->read(read_patience, parse); });
    if (!gathered.memory->try_resize(records.bytes)) break;
    // While records keep coming, a commit waits a little for more of them.
    const Instant end = records.records == 0       ? idle_until
                        : records.records > before ? std::max(due, linger_until)
                                                   : due;
    const bool is_due = node_.env.clock.now() >= end;
    if (storing.ready() && (is_due || storing.error())) break;
  }
  gathered.next = reading.consumer->next();
  gathered.format = reading.reader->format();
  co_return gathered;
}

Future<> IngestRun::store(Reading& reading, Gathered gathered) {
  // Afterwards, so that these cannot be the records of a topic that was made again.
  const kafka::TopicState topic = co_await brokers_.run([&] { return reading.topic.describe(); });
  Offsets within = gathered.next;
  for (std::size_t p = 0; p < std::min(within.size(), topic.end.size()); ++p)
    within[p] = std::max(within[p], topic.first[p]);
  check_can_go_on(ingest_, within, topic);

  const ParsedRecords& records = gathered.records;
  const StreamPosition& stored = reading.stored;
  if (gathered.next != ingest_.next_after(stored, gathered.next.size())) {
    // First, so that no record is ever in neither place.
    if (!records.rejected.empty()) co_await store_rejects(records.rejected, reading);
    const StreamPosition after{gathered.next, gathered.format, stored.records + records.records,
                               stored.rejected + records.rejected.size()};
    WriteRows write{.target = target_for(*reading.table, Change::APPEND),
                    .positions = {{ingest_.source, after}},
                    .precondition = precondition(reading)};
    sign(write.target, ingest_);
    co_await run_on(node_.env.compute,
                    [&] { add_net_changes(records, *reading.table->layout, write); });
    const auto written = coordinator_.ask(std::move(write));
    if (const auto error = co_await failure_of(written)) {
      co_await precondition(reading)();  // Then it is no fault.
      throw Error(*error);
    }
    reading.stored = after;
  } else if (const std::uint64_t event = node_.counters->last_event;
             event != std::exchange(reading.checked_event, event)) {
    co_await check_table(node_, reading.table, ingest_.source, stored);
  }
  if (ingest_.brokers.empty()) topic_of(*node_.access->directory(), report_.project, ingest_);
  note_progress(reading.stored, topic);
  note_state(IngestState::RUNNING);
  if (topic.end.size() > gathered.next.size()) start_again();
}

Future<> IngestRun::store_rejects(const std::vector<RejectedRecord>& rejected,
                                  const Reading& reading) {
  const TableName name{report_.project, ingest_.rejects};
  WriteRows write{.precondition = precondition(reading)};
  write.target = co_await rejects_target(node_, name);
  sign(write.target, ingest_);
  co_await run_on(node_.env.compute, [&] {
    write.rows = {rejects_rows(rejected, reading.topic.name, write.target.layout->schema)};
  });
  const auto written = coordinator_.ask(std::move(write));
  co_await written;
}

std::function<Future<>()> IngestRun::precondition(const Reading& reading) const {
  return [&node = node_, project = report_.project, ingest = ingest_, table = reading.table,
          stored = reading.stored] {
    return both(check_still_wanted(node, project, ingest),
                check_table(node, table, ingest.source, stored));
  };
}

}  // namespace hh
