#include "runtime/meta/admin/job_edits.hpp"

#include "runtime/meta/access/schedule.hpp"

namespace hh {
namespace {

constexpr std::size_t runs_kept = 100;
constexpr std::size_t notebook_runs_kept = 2;
constexpr std::ptrdiff_t most_active_runs = 10;  // Of one job.
constexpr std::ptrdiff_t most_jobs_a_project = 200;
constexpr std::size_t most_job_files = 64;
constexpr std::size_t most_job_text_bytes = 8 * kib;
constexpr std::size_t most_run_fault_bytes = 400;
constexpr std::uint32_t longest_run_s = 7 * 24 * 3600;
// A run that has reached its time limit still saves its files.
constexpr std::int64_t token_grace_ms = 60'000;

void check_texts(const std::vector<std::string>& texts, std::string_view what) {
  std::size_t bytes = 0;
  for (const std::string& text : texts) {
    if (text.find('\0') != text.npos) fail(Code::invalid, "a job's {} have a NUL character", what);
    bytes += text.size() + 2 * sizeof(std::uint64_t);
  }
  if (bytes > most_job_text_bytes)
    fail(Code::invalid, "a job's {} are over the limit of {}", what,
         format_size(most_job_text_bytes));
}

void require_creator_or_owner(const Rights& caller, const ProjectJob& job, std::string_view verb) {
  if (caller.require_work_in(job.project) == ProjectRole::OWNER || job.user == caller.user())
    return;
  fail(Code::forbidden, "job {} is {}'s, so only they or a data owner may {} it",
       in_quotes(job.name), in_quotes(job.user), verb);
}

JobRun& add_run(Draft& draft, ProjectJob& job, const std::string& user) {
  const std::size_t kept = job.kind == JobKind::NOTEBOOK ? notebook_runs_kept : runs_kept;
  if (const auto oldest = std::ranges::find_if_not(job.runs, &JobRun::is_active);
      job.runs.size() >= kept && oldest != job.runs.end())
    job.runs.erase(oldest);
  draft.new_to_old_nodes = "a job";
  return job.runs.emplace_back(JobRun{.number = ++job.last_number,
                                      .user = user,
                                      .arguments = job.arguments,
                                      .queued_ms = draft.setting.now_ms});
}

void close_run(Draft& draft, JobRun& run, const RunOutcome& outcome) {
  draft.after.tokens.erase(run.token_digest);
  std::string fault = outcome.fault.substr(0, most_run_fault_bytes);
  while (!is_utf8(fault)) fault.pop_back();
  run = {.number = run.number,
         .state = outcome.state,
         .user = run.user,
         .scheduled = run.scheduled,
         .node = run.node,
         .queued_ms = run.queued_ms,
         .started_ms = run.started_ms,
         .ended_ms = draft.setting.now_ms,
         .cpu_ms = outcome.cpu_ms,
         .exit_status = outcome.exit_status,
         .fault = fault};
}

// Null unless it is in that state.
JobRun* run_to_change(Draft& draft, const RunId& id, RunState state) {
  const ProjectJob* job = draft.before.jobs.find(id.job);
  const JobRun* run = job == nullptr ? nullptr : job->run(id.number);
  if (run == nullptr || run->state != state) return nullptr;
  draft.may_use_reserve = true;
  return &draft.after.jobs.edit(id.job).runs.at(run - job->runs.data());
}

// Null unless that time is still to be dealt with.
ProjectJob* pass_due_time(Draft& draft, const std::string& key, std::int64_t due_ms) {
  const ProjectJob* seen = draft.before.jobs.find(key);
  if (seen == nullptr || seen->next_run_ms != due_ms) return nullptr;
  ProjectJob& job = draft.after.jobs.edit(key);
  job.next_run_ms = next_time_of(job.schedule, std::max(due_ms, draft.setting.now_ms));
  return &job;
}

}  // namespace

void check_definition(const ProjectJob& job) {
  check_name(job.name, "job");
  if (job.name.find('/') != std::string::npos)
    fail(Code::invalid, "a job's name cannot have a '/', since it names a folder in Logs");
  const std::string& program = job.files.at(0);
  const bool is_jar = fold_case(program).ends_with(".jar");
  if (is_jar ? job.kind != JobKind::SPARK : !fold_case(program).ends_with(".py"))
    fail(Code::invalid, "{} cannot run: a job is a .py file, or a .jar with --spark",
         in_quotes(program));
  if (!job.main_class.empty() && !is_jar) fail(Code::invalid, "--class is for a .jar");
  if (job.files.size() > most_job_files)
    fail(Code::invalid, "a job has at most {} files", most_job_files);
  std::set<std::string> names;
  for (const std::string& path : job.files) {
    if (!names.insert(path.substr(path.rfind('/') + 1)).second)
      fail(Code::invalid, "{} has the name of another of the job's files", in_quotes(path));
  }
  check_texts(job.files, "paths");
  check_texts(job.arguments, "arguments");
  check_texts({job.main_class, job.schedule}, "class and schedule");
  if (job.timeout_s == 0 || job.timeout_s > longest_run_s)
    fail(Code::invalid, "a job's time limit is 1 s to 7 days");
}

void define_job(Draft& draft, ProjectJob job, bool replaces) {
  const Rights caller = draft.rights();
  caller.require_work_in(job.project);
  job.project = draft.before.project(job.project).name;
  job.name = clean_name(job.name);
  job.user = caller.user();
  check_definition(job);
  if (!job.schedule.empty()) job.next_run_ms = next_time_of(job.schedule, draft.setting.now_ms);
  const auto is_sibling = [&](const ProjectJob& other) {
    return other.project == job.project && other.kind != JobKind::NOTEBOOK;
  };
  if (const ProjectJob* old = draft.before.jobs.find(job.key())) {
    if (!replaces)
      fail(Code::conflict, "there is already a job {}; --replace changes it", in_quotes(old->name));
    require_creator_or_owner(caller, *old, "replace");
    job.name = old->name;
    job.last_number = old->last_number;
    job.runs = old->runs;
    // It was allowed for the old program.
    for (JobRun& run : job.runs) {
      if (run.state == RunState::QUEUED)
        close_run(draft, run, {RunState::STOPPED, "the job was replaced"});
    }
  } else if (std::ranges::count_if(draft.before.jobs.values(), is_sibling) >= most_jobs_a_project) {
    fail(Code::invalid, "the project is at its limit of {} jobs", most_jobs_a_project);
  }
  draft.after.jobs.edit(job.key()) = job;
  draft.new_to_old_nodes = "a job";
  draft.audit(job.project, "job create", "{}, from {}", in_quotes(job.name),
              in_quotes(job.files[0]));
}

void drop_job(Draft& draft, const std::string& project, const std::string& name) {
  const Rights caller = draft.rights();
  caller.require_work_in(project);
  const ProjectJob& job = draft.before.job(project, name);
  require_creator_or_owner(caller, job, "drop");
  if (job.is_active())
    fail(Code::conflict, "job {} is queued or running; `hh job stop` it first",
         in_quotes(job.name));
  draft.after.jobs.erase(job.key());
  draft.audit(job.project, "job drop", "{}", in_quotes(job.name));
}

std::uint64_t queue_run(Draft& draft, const std::string& project, const std::string& name,
                        const std::optional<std::vector<std::string>>& arguments) {
  const Rights caller = draft.rights();
  caller.require_work_in(project);
  ProjectJob& job = draft.after.jobs.edit(draft.before.job(project, name).key());
  const auto creators_role = draft.before.role_of(job.user, project);
  if (!creators_role) {
    fail(Code::forbidden,
         "job {} was made by someone who is no longer a member; look it over, and make it your own "
         "with `hh job create --replace`",
         in_quotes(job.name));
  }
  // A scientist's program must not get the rights of whoever starts it.
  const bool is_trusted = creators_role == ProjectRole::OWNER;
  if (!is_trusted) require_creator_or_owner(caller, job, "start");
  if (std::ranges::count_if(job.runs, &JobRun::is_active) >= most_active_runs)
    fail(Code::conflict, "job {} has the limit of {} runs under way", in_quotes(job.name),
         most_active_runs);
  JobRun& run = add_run(draft, job, is_trusted ? caller.user() : job.user);
  if (arguments) run.arguments = *arguments;
  check_texts(run.arguments, "arguments");
  // Its history shows whom it acts as.
  if (run.user != caller.user())
    draft.audit(job.project, "job run", "{}, as {}", in_quotes(job.name), in_quotes(run.user));
  return run.number;
}

std::uint64_t queue_notebook(Draft& draft, const std::string& project) {
  const Rights caller = draft.rights();
  caller.require_work_in(project);
  ProjectJob& job = draft.after.jobs.edit(notebook_key(project, caller.user()));
  if (job.is_active()) return job.last_number;
  job.project = draft.before.project(project).name;
  job.name = "." + caller.user();
  job.kind = JobKind::NOTEBOOK;
  job.user = caller.user();
  job.timeout_s = longest_run_s;
  add_run(draft, job, job.user).ends_with = caller.token().id;
  return job.last_number;
}

std::vector<std::uint64_t> stop_runs(Draft& draft, const std::string& key,
                                     std::optional<std::uint64_t> number) {
  std::vector<std::uint64_t> stopped;
  if (!draft.before.jobs.contains(key)) return stopped;
  const Rights caller = draft.rights();
  ProjectJob& job = draft.after.jobs.edit(key);
  const bool is_owner = caller.require_work_in(job.project) == ProjectRole::OWNER;
  draft.may_use_reserve = true;
  const JobRun* anothers = nullptr;
  for (JobRun& run : job.runs) {
    if (!run.is_active() || run.number != number.value_or(run.number)) continue;
    if (!is_owner && run.user != caller.user()) {
      anothers = &run;
      continue;
    }
    stopped.push_back(run.number);
    run.stopping = true;
    if (run.state == RunState::QUEUED) close_run(draft, run, {RunState::STOPPED});
  }
  if (anothers == nullptr || !stopped.empty()) return stopped;
  fail(Code::forbidden, "run {} is {}'s, so only they or a data owner may stop it",
       anothers->number, in_quotes(anothers->user));
}

void queue_scheduled_run(Draft& draft, const std::string& key, std::int64_t due_ms,
                         const std::string& fault) {
  ProjectJob* job = pass_due_time(draft, key, due_ms);
  if (job == nullptr) return;
  JobRun& run = add_run(draft, *job, job->user);
  run.scheduled = true;
  if (!fault.empty()) close_run(draft, run, {RunState::FAILED, fault});
}

void skip_scheduled_run(Draft& draft, const std::string& key, std::int64_t due_ms) {
  pass_due_time(draft, key, due_ms);
}

void claim_run(Draft& draft, const RunId& id, NodeId node, const std::string& token_digest) {
  JobRun* run = run_to_change(draft, id, RunState::QUEUED);
  if (run == nullptr) return;
  const ProjectJob& job = *draft.before.jobs.find(id.job);
  if (!draft.before.role_of(run->user, job.project))
    return close_run(draft, *run,
                     {RunState::FAILED, "its user is no longer a member of the project"});
  const std::int64_t now_ms = draft.setting.now_ms;
  Token token{.digest = token_digest,
              .id = draft.new_token_id(),
              .user = run->user,
              .project = job.project,
              .label = job.kind == JobKind::NOTEBOOK ? "notebook" : "job " + job.name,
              .created_ms = now_ms,
              .expires_ms = now_ms + std::int64_t{job.timeout_s} * 1000 + token_grace_ms,
              .made_by = run->ends_with,
              .kind = TokenKind::RUN};
  if (!token.made_by.empty()) {
    const auto tokens = draft.before.tokens.values();
    const auto maker = std::ranges::find(tokens, token.made_by, &Token::id);
    if (maker == tokens.end() || (*maker).has_expired(now_ms))
      return close_run(draft, *run, {RunState::STOPPED, "the token that started it has ended"});
    if ((*maker).has_expired(token.expires_ms)) token.expires_ms = (*maker).expires_ms;
  }
  draft.after.tokens.edit(token_digest) = token;
  run->state = RunState::RUNNING;
  run->node = draft.setting.node;
  run->node_id = node;
  run->token_digest = token_digest;
  run->started_ms = now_ms;
}

void note_serving(Draft& draft, const RunId& id, const std::string& url) {
  if (JobRun* run = run_to_change(draft, id, RunState::RUNNING)) run->url = url;
}

void end_run(Draft& draft, const RunId& id, RunState from, const RunOutcome& outcome) {
  if (JobRun* run = run_to_change(draft, id, from)) close_run(draft, *run, outcome);
}

}  // namespace hh
