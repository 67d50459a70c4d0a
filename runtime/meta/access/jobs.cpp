#include "runtime/meta/access/jobs.hpp"

#include <algorithm>
#include <array>

#include "runtime/base/error.hpp"
#include "runtime/model/table/codec.hpp"

namespace hh {
namespace {

void encode_run(const JobRun& run, schema::Job::Run::Builder out) {
  out.setNumber(run.number);
  out.setState(run.state);
  out.setUser(run.user);
  out.setScheduled(run.scheduled);
  out.setNode(run.node);
  out.setQueuedMs(run.queued_ms);
  out.setStartedMs(run.started_ms);
  out.setEndedMs(run.ended_ms);
  out.setCpuMs(run.cpu_ms);
  out.setExitStatus(run.exit_status);
  out.setFault(run.fault);
  if (!run.is_active()) return;
  encode_texts(run.arguments, out.initArguments(run.arguments.size()));
  out.setEndsWith(run.ends_with);
  encode(run.node_id, out.initNodeId());
  out.setTokenDigest(run.token_digest);
  out.setStopping(run.stopping);
  out.setUrl(run.url);
}

JobRun decode_run(schema::Job::Run::Reader in) {
  return {.number = in.getNumber(),
          .state = std::min(in.getState(), RunState::STOPPED),
          .user = text_of(in.getUser()),
          .scheduled = in.getScheduled(),
          .arguments = decode_texts(in.getArguments()),
          .ends_with = text_of(in.getEndsWith()),
          .node = text_of(in.getNode()),
          .node_id = decode_id<NodeId>(in.getNodeId()),
          .token_digest = text_of(in.getTokenDigest()),
          .stopping = in.getStopping(),
          .url = text_of(in.getUrl()),
          .queued_ms = in.getQueuedMs(),
          .started_ms = in.getStartedMs(),
          .ended_ms = in.getEndedMs(),
          .cpu_ms = in.getCpuMs(),
          .exit_status = in.getExitStatus(),
          .fault = text_of(in.getFault())};
}

}  // namespace

std::string_view kind_name(JobKind kind) {
  constexpr std::array names{"python", "spark", "notebook"};
  return names.at(raw(kind));
}

std::string_view run_state_name(RunState state) {
  constexpr std::array names{"queued", "running", "succeeded", "failed", "stopped"};
  return names.at(raw(state));
}

std::string job_key(std::string_view project, std::string_view name) {
  return fmt::format("{}.{}", project, name);
}

std::string notebook_key(std::string_view project, std::string_view user) {
  return fmt::format("{}..{}", project, user);
}

const JobRun* ProjectJob::run(std::uint64_t number) const {
  const auto found = std::ranges::find(runs, number, &JobRun::number);
  return found == runs.end() ? nullptr : &*found;
}

bool ProjectJob::is_active() const { return std::ranges::any_of(runs, &JobRun::is_active); }

std::string ProjectJob::log_folder() const {
  std::string folder = kind == JobKind::NOTEBOOK ? "notebook" + name : name;
  std::ranges::replace(folder, '/', '.');  // A user's name may have one.
  return "Logs/" + folder;
}

std::string ProjectJob::log_path(std::uint64_t number) const {
  return fmt::format("{}/{}.log", log_folder(), number);
}

void encode(const ProjectJob& job, schema::Job::Builder out) {
  out.setProject(job.project);
  out.setName(job.name);
  out.setKind(job.kind);
  out.setUser(job.user);
  encode_texts(job.files, out.initFiles(job.files.size()));
  encode_texts(job.arguments, out.initArguments(job.arguments.size()));
  out.setMainClass(job.main_class);
  out.setSchedule(job.schedule);
  out.setNextRunMs(job.next_run_ms);
  out.setTimeoutS(job.timeout_s);
  out.setLastNumber(job.last_number);
  auto runs = out.initRuns(job.runs.size());
  for (unsigned i = 0; const JobRun& run : job.runs) encode_run(run, runs[i++]);
}

ProjectJob decode(schema::Job::Reader in) {
  if (in.getKind() > JobKind::NOTEBOOK)
    fail(Code::unsupported, "a newer version has added kinds of job; upgrade this program");
  ProjectJob job{.project = text_of(in.getProject()),
                 .name = text_of(in.getName()),
                 .kind = in.getKind(),
                 .user = text_of(in.getUser()),
                 .files = decode_texts(in.getFiles()),
                 .arguments = decode_texts(in.getArguments()),
                 .main_class = text_of(in.getMainClass()),
                 .schedule = text_of(in.getSchedule()),
                 .next_run_ms = in.getNextRunMs(),
                 .timeout_s = in.getTimeoutS(),
                 .last_number = in.getLastNumber()};
  for (const auto run : in.getRuns()) job.runs.push_back(decode_run(run));
  return job;
}

}  // namespace hh
