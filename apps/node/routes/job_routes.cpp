// Jobs and notebook servers. These routes change their entries in the directory, which each node's
// JobService follows.
#include "apps/node/jobs/cpu_meter.hpp"
#include "apps/node/jobs/job_service.hpp"
#include "apps/node/jobs/local_run.hpp"
#include "apps/node/routes/routes.hpp"
#include "runtime/engine/files/file_path.hpp"
#include "runtime/engine/files/file_reader.hpp"
#include "runtime/meta/admin/job_edits.hpp"
#include "runtime/model/types/times.hpp"
#include "runtime/net/http/connection.hpp"

namespace hh {
namespace {

constexpr std::uint64_t usual_timeout_s = std::uint64_t{24} * 3600;
constexpr std::uint64_t most_log_reply_bytes = mib;
constexpr std::uint64_t longest_log_wait_s = 30;
constexpr Duration stop_patience = std::chrono::seconds(30);
constexpr Duration job_poll_interval{20};

Json time_or_null(std::int64_t ms) { return ms == 0 ? Json() : Json(format_time(ms)); }

Json describe_run(const Exchange& x, const ProjectJob& job, const JobRun& run) {
  return {{"run", run.number},
          {"state", run_state_name(run.state)},
          {"cpu_seconds", std::chrono::duration<double>(x.api.cpu().used_by(run)).count()},
          {"user", run.user},
          {"node", text_or_null(run.node)},
          {"scheduled", run.scheduled},
          {"queued", format_time(run.queued_ms)},
          {"started", time_or_null(run.started_ms)},
          {"ended", time_or_null(run.ended_ms)},
          {"exit_status", run.exit_status < 0 ? Json() : Json(run.exit_status)},
          {"fault", text_or_null(run.fault)},
          {"log", job.log_path(run.number)}};
}

Json describe_job(const Exchange& x, const ProjectJob& job) {
  return {{"project", job.project},
          {"name", job.name},
          {"file", job.files.at(0)},
          {"with", std::vector(job.files.begin() + 1, job.files.end())},
          {"arguments", job.arguments},
          {"spark", job.kind == JobKind::SPARK},
          {"main_class", text_or_null(job.main_class)},
          {"schedule", text_or_null(job.schedule)},
          {"timeout_s", job.timeout_s},
          {"user", job.user},
          {"next_run", time_or_null(job.next_run_ms)},
          {"last_run", job.runs.empty() ? Json() : describe_run(x, job, job.runs.back())}};
}

ProjectJob named_job(const Exchange& x) {
  const Rights caller = x.rights();
  caller.require_work_in(x.segment("project"));
  return caller.directory().job(x.segment("project"), x.segment("job"));
}

const JobRun& run_numbered(const ProjectJob& job, std::uint64_t number) {
  if (const JobRun* run = job.run(number)) return *run;
  fail(Code::not_found, "job {} has no run {} in its history", in_quotes(job.name), number);
}

// False if `patience` has passed first.
bool await_job(const Exchange& x, Duration patience, const std::function<bool()>& is_done) {
  for (const http::Deadline deadline(patience); !is_done();) {
    if (deadline.passed()) return false;
    if (x.response.peer_gone(job_poll_interval)) fail(Code::cancelled, "the client has gone");
    x.api.check_open();
  }
  return true;
}

// Gives their numbers once they have ended.
std::vector<std::uint64_t> stop_and_wait(const Exchange& x, const std::string& key,
                                         std::optional<std::uint64_t> number) {
  const auto stopped = std::make_shared<std::vector<std::uint64_t>>();
  change_directory(x, {.apply = [=](Draft& draft) { *stopped = stop_runs(draft, key, number); },
                       .only_grants = true});
  await_job(x, stop_patience, [&] {
    const DirectoryRef directory = x.api.node().access->directory();
    const ProjectJob* job = directory->jobs.find(key);
    return job == nullptr || std::ranges::none_of(job->runs, [&](const JobRun& run) {
             return run.is_active() && run.stopping;
           });
  });
  return *stopped;
}

Json list_jobs(Exchange& x) {
  const Rights caller = x.rights();
  const std::string project = x.project().name;
  ByName<const ProjectJob*> sorted;
  for (const ProjectJob& job : caller.directory().jobs.values()) {
    if (job.project == project && job.kind != JobKind::NOTEBOOK) sorted[job.name] = &job;
  }
  Json jobs = Json::array();
  for (const ProjectJob* job : sorted | std::views::values) jobs.push_back(describe_job(x, *job));
  return jobs;
}

Json create_job(Exchange& x) {
  const RequestFields& fields = x.fields();
  const std::vector<std::string> none;
  ProjectJob job{.project = x.project().name,
                 .name = clean_name(fields.required_text("name")),
                 .kind = fields.flag("spark") ? JobKind::SPARK : JobKind::PYTHON,
                 .files = {fields.required_text("file")},
                 .arguments = fields.texts("arguments").value_or(none),
                 .main_class = fields.text("main_class").value_or(""),
                 .schedule = fields.text("schedule").value_or(""),
                 .timeout_s = static_cast<std::uint32_t>(std::min<std::uint64_t>(
                     fields.count("timeout_s").value_or(usual_timeout_s), UINT32_MAX))};
  std::ranges::copy(fields.texts("with").value_or(none), std::back_inserter(job.files));
  check_definition(job);
  const FileReader files = x.api.open_files(job.project);
  for (const std::string& path : job.files) x.api.wait(files.require(file_path(path)));
  // An earlier job of this name may have left logs.
  for (const FileEntry& log : x.api.wait(files.list(job.log_folder()))) {
    const std::uint64_t number = std::strtoull(&log.path[log.path.rfind('/') + 1], nullptr, 10);
    if (number < UINT32_MAX) job.last_number = std::max(job.last_number, number);
  }
  const bool replaces = fields.flag("replace");
  const DirectoryRef directory = change_directory(
      x, {.apply = [=](Draft& draft) { define_job(draft, job, replaces); }, .only_grants = true});
  return describe_job(x, directory->job(job.project, job.name));
}

Json get_job(Exchange& x) { return describe_job(x, named_job(x)); }

Json remove_job(Exchange& x) {
  change_directory(
      x, {.apply = [job = named_job(x)](Draft& draft) { drop_job(draft, job.project, job.name); },
          .only_grants = true});
  return Json::object();
}

Json list_runs(Exchange& x) {
  const ProjectJob job = named_job(x);
  Json runs = Json::array();
  for (const JobRun& run : job.runs | std::views::reverse)
    runs.push_back(describe_run(x, job, run));
  return runs;
}

Json start_run(Exchange& x) {
  const ProjectJob job = named_job(x);
  const auto arguments = x.fields().texts("arguments");
  x.api.jobs().check_can_start(x.project());
  const auto number = std::make_shared<std::uint64_t>();
  const DirectoryRef directory = change_directory(
      x,
      {.apply = [=](Draft& draft) { *number = queue_run(draft, job.project, job.name, arguments); },
       .only_grants = true});
  return describe_run(x, job, run_numbered(directory->job(job.project, job.name), *number));
}

Json stop_job(Exchange& x) {
  const auto number = x.fields().count("run");
  if (number) run_numbered(named_job(x), *number);
  const std::vector<std::uint64_t> stopped = stop_and_wait(x, named_job(x).key(), number);
  const ProjectJob job = named_job(x);
  Json runs = Json::array();
  for (const std::uint64_t each : stopped)
    runs.push_back(describe_run(x, job, run_numbered(job, each)));
  return runs;
}

Json read_log(Exchange& x) {
  const std::uint64_t number = std::strtoull(x.segment("run").c_str(), nullptr, 10);
  const std::uint64_t offset = x.number("offset").value_or(0);
  const std::uint64_t wait_s = x.number("wait_s").value_or(0);
  if (wait_s > longest_log_wait_s) fail(Code::invalid, "wait_s is at most {}", longest_log_wait_s);
  Json reply;
  std::pair<std::uint64_t, std::uint64_t> seen;
  await_job(x, std::chrono::seconds(wait_s), [&] {
    const std::pair now(x.api.node().counters->last_event.load(), x.rights().directory().revision);
    if (std::exchange(seen, now) == now) return false;
    // In this order, the log of a run that has ended is whole.
    const ProjectJob job = named_job(x);
    const JobRun& run = run_numbered(job, number);
    const FileReader files = x.api.open_files(job.project);
    const FileEntry file = x.api.wait(files.find(job.log_path(number))).value_or(FileEntry{});
    const std::uint64_t rest = file.bytes - std::min(offset, file.bytes);
    std::string text;
    if (rest > 0)
      text = x.api.wait(files.read(file, {offset, std::min(rest, most_log_reply_bytes)})).view();
    // The last character may be cut, and then comes whole next time.
    for (int i = 0; i < 3 && text.size() < rest && !is_utf8(text); ++i) text.pop_back();
    const bool ended = !run.is_active() && text.size() == rest;
    reply = {{"text", text},
             {"next", offset + text.size()},
             {"ended", ended},
             {"run", describe_run(x, job, run)}};
    return ended || !text.empty();
  });
  return reply;
}

std::string own_notebook_key(const Exchange& x) {
  if (x.rights().token().kind == TokenKind::RUN)
    fail(Code::forbidden, "a job's token cannot use a notebook server");
  return notebook_key(x.project().name, x.rights().user());
}

Json get_notebook(Exchange& x) {
  const Rights caller = x.rights();
  Json notebook{{"state", "none"}, {"url", nullptr}, {"fault", nullptr}, {"log", nullptr}};
  const ProjectJob* job = caller.directory().jobs.find(own_notebook_key(x));
  if (job == nullptr || job->runs.empty()) return notebook;
  const JobRun& run = job->runs.back();
  const bool is_starting = run.state == RunState::RUNNING && run.url.empty();
  notebook["state"] = is_starting ? "starting" : run_state_name(run.state);
  if (!run.url.empty()) notebook["url"] = run.url + "?token=" + notebook_secret(run);
  notebook["fault"] = text_or_null(run.fault);
  if (run.started_ms != 0) notebook["log"] = job->log_path(run.number);
  return notebook;
}

Json start_notebook(Exchange& x) {
  const Rights caller = x.rights();
  const ProjectJob* job = caller.directory().jobs.find(own_notebook_key(x));
  if (job != nullptr && job->is_active()) {
    if (!job->runs.back().stopping) return get_notebook(x);
    stop_and_wait(x, job->key(), std::nullopt);
  }
  x.api.jobs().check_can_start(x.project());
  change_directory(
      x, {.apply = [project = x.project().name](Draft& draft) { queue_notebook(draft, project); },
          .only_grants = true});
  return get_notebook(x);
}

Json stop_notebook(Exchange& x) {
  stop_and_wait(x, own_notebook_key(x), std::nullopt);
  return get_notebook(x);
}

}  // namespace

Handlers job_handlers() {
  return {{"listJobs", as_json<list_jobs>},
          {"createJob", as_json<create_job>},
          {"getJob", as_json<get_job>},
          {"dropJob", as_json<remove_job>},
          {"listRuns", as_json<list_runs>},
          {"startRun", as_json<start_run>},
          {"stopJob", as_json<stop_job>},
          {"readLog", as_json<read_log>},
          {"getNotebook", as_json<get_notebook>},
          {"startNotebook", as_json<start_notebook>},
          {"stopNotebook", as_json<stop_notebook>}};
}

}  // namespace hh
