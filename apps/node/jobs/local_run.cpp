#include "apps/node/jobs/local_run.hpp"

#include <spdlog/spdlog.h>

#include "apps/node/api/python_process.hpp"
#include "apps/node/jobs/cpu_meter.hpp"
#include "apps/node/jobs/run_log.hpp"
#include "apps/node/jobs/run_order.hpp"
#include "runtime/meta/access/tokens.hpp"
#include "runtime/meta/admin/job_edits.hpp"
#include "runtime/meta/catalog/permissions.hpp"
#include "runtime/net/http/connection.hpp"

namespace hh {
namespace {

constexpr Duration run_watch_interval{20};
constexpr Duration heartbeat_interval{1000};
constexpr Duration time_to_stop = std::chrono::seconds(10);
constexpr std::uint64_t most_log_bytes = 64 * mib;
constexpr std::uint64_t most_log_bytes_over_quota = 32 * kib;
constexpr std::uint64_t staged_window_bytes = 32 * mib;

class LocalRun {
 public:
  LocalRun(const Api& api, RunId id, DirectoryRef directory, std::string token)
      : api_(api),
        id_(std::move(id)),
        directory_(std::move(directory)),
        job_(*directory_->jobs.find(id_.job)),
        run_(*job_.run(id_.number)),
        token_(std::move(token)) {}

  RunOutcome run() {
    RunLog log(api_, job_, run_, is_over_quota() ? most_log_bytes_over_quota : most_log_bytes);
    try {
      const TemporaryFolder folder(api_.node(), "job");
      stage_files(folder.path() + "/work");
      PythonProcess runner("hippos.jobs", {}, folder.path());
      runner.send(as_text(run_order(api_, job_, run_, token_, folder.path())), [] {});
      watch(runner, log);
    } catch (...) {
      if (!verdict_) verdict_ = {RunState::FAILED, current_error().what()};
    }
    RunOutcome outcome = verdict_.value();
    try {
      log.finish(outcome.fault);
    } catch (const Error& error) {
      outcome.fault += fmt::format("{}its log is not whole: {}", outcome.fault.empty() ? "" : "; ",
                                   error.what());
    }
    api_.cpu().flush();
    outcome.cpu_ms = cpu_.count();
    outcome.exit_status = exit_status_;
    return outcome;
  }

 private:
  bool is_over_quota() const {
    return api_.wait(failure_of(check_quota(api_.node(), directory_, job_.project, 1))).has_value();
  }

  void stage_files(const std::string& folder) const {
    Disk& disk = api_.node().env.disk;
    disk.make_folders(folder);
    if (job_.files.empty()) return;
    const FileReader files = api_.open_files(job_.project);
    for (const std::string& path : job_.files) {
      const FileEntry file = api_.wait(files.require(path));
      // Or a scientist could get an owner's rights, by changing a file that the owner's job runs.
      if (file.user != run_.user &&
          directory_->role_of(file.user, job_.project) != ProjectRole::OWNER) {
        fail(Code::forbidden,
             "{} was last written by {}, who is no data owner, so it does not run as {}; look it "
             "over, and put it again yourself",
             in_quotes(path), in_quotes(file.user), in_quotes(run_.user));
      }
      const auto copy = disk.create(folder + path.substr(path.rfind('/')));
      for (std::uint64_t done = 0; done < file.bytes; done += staged_window_bytes) {
        const ByteRange range{done, std::min(staged_window_bytes, file.bytes - done)};
        copy->write(done, api_.wait(files.read(file, range)).view());
      }
    }
  }

  // Nothing if it may go on. Throws if it must end at once.
  std::optional<RunOutcome> reason_to_stop() const {
    api_.check_open();
    const DirectoryRef now = api_.node().access->directory();
    const ProjectJob* job = now->jobs.find(id_.job);
    const JobRun* run = job == nullptr ? nullptr : job->run(id_.number);
    if (run == nullptr || run->token_digest != run_.token_digest)
      fail(Code::cancelled, "the other nodes took this one for dead");
    if (run->stopping) return RunOutcome{RunState::STOPPED};
    const bool is_notebook = job_.kind == JobKind::NOTEBOOK;
    const RunState late = is_notebook ? RunState::STOPPED : RunState::FAILED;
    const std::int64_t now_ms = api_.node().time->now_ms();
    if (now_ms > run_.started_ms + std::int64_t{job_.timeout_s} * 1000)
      return RunOutcome{late, fmt::format("it reached its time limit of {} s", job_.timeout_s)};
    // A notebook server still needs its token to save its files.
    const Token* token = now->tokens.find(run_.token_digest);
    if (token == nullptr || token->has_expired(now_ms + time_to_stop.count()))
      return RunOutcome{late, "its token has ended"};
    if (!last_known_rights(api_.node(), {run_.token_digest}).role_in(job_.project))
      return RunOutcome{RunState::FAILED, "its user is no longer a member of the project"};
    return std::nullopt;
  }

  void watch(PythonProcess& runner, RunLog& log) {
    std::optional<http::Deadline> stop_by;
    for (http::Deadline heartbeat(heartbeat_interval); !stop_by || !stop_by->passed();) {
      const bool has_waited = log.keep_storing(run_watch_interval / 4);
      auto news = runner.process().listen(has_waited ? Duration(0) : run_watch_interval);
      for (const http::Deadline turn(run_watch_interval); news;
           news = runner.process().listen({})) {
        if (hear(*news, log)) return;
        if (turn.passed()) break;
      }
      if (!news && runner.process().has_ended())
        fail(Code::io, "the process that watched it has ended; is the node short of memory?");
      if (auto reason = reason_to_stop(); reason && !verdict_) {
        verdict_ = std::move(reason);
        runner.send("stop", [] {});
        stop_by.emplace(time_to_stop);
      }
      if (!heartbeat.passed()) continue;
      runner.send("", [] { fail(Code::io, "the process that watched it is stuck"); });
      heartbeat = http::Deadline(heartbeat_interval);
    }
  }

  // True once it has ended.
  bool hear(const Json& news, RunLog& log) {
    if (news.contains("output")) log.add(news.at("output").get_ref<const std::string&>());
    if (news.contains("cpu_seconds")) charge_up_to(news.at("cpu_seconds"));
    if (news.contains("serving")) {
      api_.change_own([id = id_, url = news.at("serving").get<std::string>()](Draft& draft) {
        note_serving(draft, id, url);
      });
    }
    if (!news.contains("ended")) return false;
    const Json& ended = news.at("ended");
    charge_up_to(ended.at("cpu_seconds"));
    exit_status_ = ended.at("exit_status");
    if (verdict_) return true;
    verdict_ = {RunState::FAILED, ended.value("fault", "")};
    if (ended.value("idle", false)) {
      verdict_ = {RunState::STOPPED, "it was idle"};
    } else if (verdict_->fault.empty() && exit_status_ != 0) {
      verdict_->fault = fmt::format("it exited with status {}", exit_status_);
    } else if (verdict_->fault.empty()) {
      verdict_->state = job_.kind == JobKind::NOTEBOOK ? RunState::STOPPED : RunState::SUCCEEDED;
    }
    return true;
  }

  void charge_up_to(double seconds) {
    const Duration more = std::max(Duration(std::llround(seconds * 1000)) - cpu_, Duration(0));
    cpu_ += more;
    api_.cpu().charge(directory_->project(job_.project), more);
    api_.cpu().charge(run_, more);
  }

  const Api& api_;
  const RunId id_;
  const DirectoryRef directory_;  // As the claim left it.
  const ProjectJob& job_;
  const JobRun& run_;
  const std::string token_;
  std::optional<RunOutcome> verdict_;
  Duration cpu_{0};
  std::int32_t exit_status_ = -1;
};

}  // namespace

void run_locally(const Api& api, const RunId& id) {
  const ThreadLoop loop;
  const std::string token = new_token();
  const std::string digest = token_digest(token);
  try {
    api.change_own([id, digest, node = api.node().self.id](Draft& draft) {
      claim_run(draft, id, node, digest);
    });
  } catch (const Error& error) {
    spdlog::info("run {} of {} may not have been claimed: {}", id.number, id.job, error.what());
  }
  const DirectoryRef directory = api.node().access->directory();
  if (!directory->tokens.contains(digest)) return;

  spdlog::info("run {} of {} starts", id.number, id.job);
  const RunOutcome outcome = LocalRun(api, id, directory, token).run();
  spdlog::info("run {} of {} has {}", id.number, id.job, run_state_name(outcome.state));
  const auto is_running = [&] {
    const DirectoryRef now = api.node().access->directory();
    const ProjectJob* job = now->jobs.find(id.job);
    return job != nullptr && std::ranges::count(job->runs, digest, &JobRun::token_digest) > 0;
  };
  while (api.is_open() && is_running()) {
    try {
      api.change_own(
          [id, outcome](Draft& draft) { end_run(draft, id, RunState::RUNNING, outcome); });
    } catch (const Error& error) {
      spdlog::warn("the end of run {} of {} is not stored yet: {}", id.number, id.job,
                   error.what());
      if (is_running()) std::this_thread::sleep_for(heartbeat_interval);
    }
  }
}

std::string notebook_secret(const JobRun& run) {
  return sha256_hex("notebook " + run.token_digest);
}

}  // namespace hh
