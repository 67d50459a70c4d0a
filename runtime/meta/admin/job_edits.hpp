// Changes to jobs and their runs; docs/guides/jobs.md explains them.
//
// A run is queued, claimed by one node, and ended, each in one change of the directory. So it
// starts once however many nodes try, and its token lasts exactly as long as it runs.
#pragma once

#include "runtime/meta/admin/draft.hpp"

namespace hh {

void check_definition(const ProjectJob& job);  // Throws `invalid`.

// A member's. `job.last_number` is that of the last run whose log is still there.
void define_job(Draft& draft, ProjectJob job, bool replaces);
void drop_job(Draft& draft, const std::string& project, const std::string& name);
// These two give the run's number. A notebook server that is active stays as it is.
std::uint64_t queue_run(Draft& draft, const std::string& project, const std::string& name,
                        const std::optional<std::vector<std::string>>& arguments);
std::uint64_t queue_notebook(Draft& draft, const std::string& project);
// All active runs, or one. Gives their numbers. A running one ends once its node has stopped it.
std::vector<std::uint64_t> stop_runs(Draft& draft, const std::string& key,
                                     std::optional<std::uint64_t> number);

// The nodes' own. Each does nothing if another has come first.

// For the time `due_ms`. With a fault, the run has failed at once.
void queue_scheduled_run(Draft& draft, const std::string& key, std::int64_t due_ms,
                         const std::string& fault);
void skip_scheduled_run(Draft& draft, const std::string& key, std::int64_t due_ms);
void claim_run(Draft& draft, const RunId& id, NodeId node, const std::string& token_digest);
void note_serving(Draft& draft, const RunId& id, const std::string& url);

struct RunOutcome {
  RunState state = RunState::FAILED;
  std::string fault;
  std::uint64_t cpu_ms = 0;
  std::int32_t exit_status = -1;
};
// Unless it has left the state `from`.
void end_run(Draft& draft, const RunId& id, RunState from, const RunOutcome& outcome);

}  // namespace hh
