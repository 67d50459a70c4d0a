// Follows the jobs in the directory. On every node it queues the scheduled runs that fall to that
// node, and ends runs whose nodes have gone. A node that takes jobs also claims queued runs.
//
// Two nodes may try the same thing at once, since runtime/meta/admin/job_edits.hpp lets only one
// succeed. Thread-safe.
#pragma once

#include <condition_variable>
#include <thread>

#include "apps/node/api/api.hpp"

namespace hh {

class JobService {
 public:
  explicit JobService(const Api& api);
  void stop();  // After the Api has closed. It ends this node's runs.

  // Throws unless the project may start a run, and some node could take it.
  void check_can_start(const Project& project);

 private:
  struct Running {
    std::string project;
    std::atomic<bool> has_ended = false;
    std::jthread thread;
  };
  using Queued = std::vector<std::pair<const ProjectJob*, const JobRun*>>;

  void follow(const std::stop_token& stop);
  void look_at(const Directory& directory);
  void start_if_due(const Directory& directory, const ProjectJob& job);
  void end_if_lost(const ProjectJob& job, const JobRun& run);
  void end_if_hopeless(const ProjectJob& job, const JobRun& run);
  void claim_some(Queued queued);
  bool falls_to_this_node(const ProjectJob& job) const;
  std::string own_fault();  // Why this node takes no job; empty if it does.
  void check_some_node_takes_jobs();

  const Api& api_;
  std::mutex probing_;
  std::optional<std::string> confinement_fault_;
  Instant probed_at_;

  // Only for the thread.
  std::map<RunId, Running> running_;
  std::map<NodeId, Instant> absent_since_;
  Instant next_look_;
  Instant next_hope_check_;

  std::mutex mutex_;
  std::condition_variable_any never_;
  std::jthread thread_;
};

}  // namespace hh
