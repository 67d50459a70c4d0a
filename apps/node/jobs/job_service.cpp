#include "apps/node/jobs/job_service.hpp"

#include <spdlog/spdlog.h>

#include "apps/node/api/python_process.hpp"
#include "apps/node/jobs/cpu_meter.hpp"
#include "apps/node/jobs/local_run.hpp"
#include "apps/node/jobs/run_log.hpp"
#include "runtime/meta/admin/job_edits.hpp"
#include "runtime/meta/catalog/witnesses.hpp"

namespace hh {
namespace {

constexpr Duration follow_interval{25};
constexpr Duration look_interval{250};
constexpr Duration probe_patience = std::chrono::seconds(60);
constexpr Duration failed_probe_kept = std::chrono::seconds(30);
// After an outage of ZooKeeper, the nodes come back one by one.
constexpr Duration absence_of_dead_node = std::chrono::seconds(3);
constexpr Duration hope_check_interval = std::chrono::seconds(5);
// The others wait for the node that a job falls to, and the busier ones wait longer.
constexpr std::int64_t claim_delay_ms = 200;

}  // namespace

JobService::JobService(const Api& api)
    : api_(api), thread_([this](const std::stop_token& stop) { follow(stop); }) {}

void JobService::stop() {
  thread_ = {};
  running_.clear();
}

std::string JobService::own_fault() {
  if (api_.settings().jobs.at_once == 0) return "it has no `jobs` setting";
  const std::lock_guard lock(probing_);
  const Instant now = api_.node().env.clock.now();
  if (confinement_fault_ && (confinement_fault_->empty() || now < probed_at_ + failed_probe_kept))
    return *confinement_fault_;
  std::string fault;
  try {
    PythonProcess probe("hippos.jobs", {"check"}, api_.node().folder.scratch());
    const auto reply = probe.process().listen(probe_patience);
    fault =
        reply ? reply->value("fault", "") : "its Python lacks the hippos package; set HH_PYTHON";
  } catch (const Error& error) {
    fault = error.what();
  }
  if (!fault.empty()) {
    fault = "it cannot confine them: " + fault;
    spdlog::warn("this node refuses jobs, since {}", fault);
  }
  api_.node().counters->takes_jobs = fault.empty() ? 1 : 0;
  probed_at_ = now;
  confinement_fault_ = fault;
  return fault;
}

void JobService::check_some_node_takes_jobs() {
  const std::string fault = own_fault();
  if (fault.empty()) return;
  for (const auto& ping : ping_each(api_.node(), api_.view().live_members())) {
    if (!api_.wait(failure_of(ping)) && ping.take().get().getTakesJobs()) return;
  }
  fail(Code::conflict, "no node that is up takes jobs; {} refuses them because {}",
       api_.node().self.name, fault);
}

void JobService::check_can_start(const Project& project) {
  api_.cpu().check_quota(project);
  // Its log could not be stored.
  const auto files = api_.wait(api_.node().catalog.find(TableName::of_files(project.name)));
  files ? files->current().check_writable()
        : api_.wait(check_not_standby(api_.node(), project.name));
  check_some_node_takes_jobs();
}

void JobService::follow(const std::stop_token& stop) {
  const ThreadLoop loop;
  DirectoryRef seen;
  for (std::unique_lock lock(mutex_); !stop.stop_requested();) {
    never_.wait_for(lock, stop, follow_interval, [] { return false; });
    if (!api_.is_open()) continue;
    // First, so that the directory has the ends of these runs.
    const bool has_room =
        std::erase_if(running_, [](const auto& run) -> bool { return run.second.has_ended; }) > 0;
    const Node& node = api_.node();
    const DirectoryRef directory = node.access->directory();
    const Instant now = node.env.clock.now();
    if (!seen) node.counters->takes_jobs = api_.settings().jobs.at_once > 0 ? 1 : 0;
    node.counters->running_jobs = running_.size();
    if (std::exchange(seen, directory) == directory && !has_room && now < next_look_) continue;
    next_look_ = now + look_interval;
    if (node.contact->is_in_touch(now) && node.membership.last_known().live.contains(node.self.id))
      look_at(*directory);
  }
}

void JobService::look_at(const Directory& directory) {
  const auto attempt = [this](const auto& work) {
    try {
      api_.check_open();
      work();
    } catch (const Error& error) {
      spdlog::debug("jobs: {}", error.what());
    }
  };
  const std::set<NodeId> live = api_.node().membership.last_known().live;
  std::erase_if(absent_since_, [&](const auto& node) { return live.contains(node.first); });
  const Instant now = api_.node().env.clock.now();
  const bool checks_hope = now >= next_hope_check_;
  if (checks_hope) next_hope_check_ = now + hope_check_interval;
  Queued queued;
  for (const ProjectJob& job : directory.jobs.values()) {
    if (job.next_run_ms != 0) attempt([&] { start_if_due(directory, job); });
    for (const JobRun& run : job.runs) {
      if (!run.is_active() || running_.contains({job.key(), run.number})) continue;
      if (run.state == RunState::RUNNING) {
        attempt([&] { end_if_lost(job, run); });
        continue;
      }
      queued.emplace_back(&job, &run);
      if (checks_hope) attempt([&] { end_if_hopeless(job, run); });
    }
  }
  claim_some(std::move(queued));
}

bool JobService::falls_to_this_node(const ProjectJob& job) const {
  return api_.node().membership.last_known().responsible_for(crc32c(job.key())) ==
         api_.node().self.id;
}

void JobService::start_if_due(const Directory& directory, const ProjectJob& job) {
  const auto is_under_way = [](const JobRun& run) { return run.scheduled && run.is_active(); };
  if (api_.node().time->now_ms() < job.next_run_ms || !falls_to_this_node(job) ||
      std::ranges::any_of(job.runs, is_under_way))
    return;
  const std::string key = job.key();
  const std::int64_t due_ms = job.next_run_ms;
  // A standby cluster has the jobs too, but they run where the files are primary.
  const auto files = api_.wait(api_.node().catalog.find(TableName::of_files(job.project)));
  if (!files || files->current().origin.role != TableRole::PRIMARY)
    return api_.change_own([=](Draft& draft) { skip_scheduled_run(draft, key, due_ms); });
  const auto refused = api_.cpu().refusals({&directory.project(job.project)});
  api_.change_own([=](Draft& draft) {
    queue_scheduled_run(draft, key, due_ms, refused.empty() ? "" : refused.begin()->second);
  });
}

void JobService::end_if_lost(const ProjectJob& job, const JobRun& run) {
  const Node& node = api_.node();
  if (run.node_id != node.self.id) {
    if (node.membership.last_known().live.contains(run.node_id)) return;
    const Instant now = node.env.clock.now();
    const Instant since = absent_since_.try_emplace(run.node_id, now).first->second;
    if (now < since + absence_of_dead_node || !falls_to_this_node(job) ||
        api_.view().live.contains(run.node_id))
      return;
  }
  const RunOutcome outcome{RunState::FAILED,
                           fmt::format("its node, {}, was stopped or lost while it ran", run.node),
                           static_cast<std::uint64_t>(api_.cpu().used_by(run).count())};
  try {
    RunLog::add_fault(api_, job, run, outcome.fault);
  } catch (const Error& error) {
    spdlog::info("the log of run {} of {} lacks its end: {}", run.number, job.key(), error.what());
  }
  api_.change_own([id = RunId{job.key(), run.number}, outcome](Draft& draft) {
    end_run(draft, id, RunState::RUNNING, outcome);
  });
}

void JobService::end_if_hopeless(const ProjectJob& job, const JobRun& run) {
  const Duration waited(api_.node().time->now_ms() - run.queued_ms);
  if (waited < hope_check_interval || !falls_to_this_node(job)) return;
  RunOutcome outcome;
  try {
    check_some_node_takes_jobs();
    api_.cpu().check_quota(api_.node().access->directory()->project(job.project));
    return;
  } catch (const Error& error) {
    if (http::worth_another_node(error.code())) throw;
    outcome.fault = error.what();
  }
  api_.change_own([id = RunId{job.key(), run.number}, outcome](Draft& draft) {
    end_run(draft, id, RunState::QUEUED, outcome);
  });
}

// The projects with the fewest runs here go first, so that one cannot keep the others out.
void JobService::claim_some(Queued queued) {
  const Node& node = api_.node();
  const auto runs_here = [&](const ProjectJob& job) {
    return std::ranges::count(running_ | std::views::values, job.project, &Running::project);
  };
  if (node.membership.last_known().ring->is_leaving(node.self.id)) return;
  while (!queued.empty() && running_.size() < api_.settings().jobs.at_once && own_fault().empty()) {
    const auto next = std::ranges::min_element(queued, {}, [&](const auto& each) {
      return std::pair(runs_here(*each.first), each.second->queued_ms);
    });
    const auto [job, run] = *next;
    queued.erase(next);
    const std::int64_t delay_ms =
        claim_delay_ms * (std::ssize(running_) + (falls_to_this_node(*job) ? 0 : 1));
    if (delay_ms > 0 &&
        node.time->now_ms() < run->queued_ms + std::min<std::int64_t>(delay_ms, 1000))
      continue;
    const RunId id{job->key(), run->number};
    Running& started = running_[id];
    started.project = job->project;
    started.thread = std::jthread([this, id, &started] {
      try {
        run_locally(api_, id);
      } catch (...) {
        spdlog::info("run {} of {} was cut off: {}", id.number, id.job, current_error().what());
      }
      started.has_ended = true;
    });
  }
}

}  // namespace hh
