// A project's jobs and their runs as values; schema/access.capnp explains the fields.
#pragma once

#include <string>
#include <vector>

#include "runtime/base/ids.hpp"
#include "schema/access.capnp.h"

namespace hh {

using JobKind = schema::Job::Kind;
using RunState = schema::Job::State;

std::string_view kind_name(JobKind kind);
std::string_view run_state_name(RunState state);

std::string job_key(std::string_view project, std::string_view name);
std::string notebook_key(std::string_view project, std::string_view user);

struct JobRun {
  std::uint64_t number = 0;
  RunState state = RunState::QUEUED;
  std::string user;
  bool scheduled = false;
  std::vector<std::string> arguments;
  std::string ends_with;
  std::string node;
  NodeId node_id;
  std::string token_digest;
  bool stopping = false;
  std::string url;
  std::int64_t queued_ms = 0;
  std::int64_t started_ms = 0;
  std::int64_t ended_ms = 0;
  std::uint64_t cpu_ms = 0;
  std::int32_t exit_status = -1;
  std::string fault;

  bool is_active() const { return state <= RunState::RUNNING; }
  bool operator==(const JobRun&) const = default;
};

struct RunId {
  std::string job;  // Its key.
  std::uint64_t number = 0;

  auto operator<=>(const RunId&) const = default;
};

struct ProjectJob {
  std::string project;
  std::string name;
  JobKind kind = JobKind::PYTHON;
  std::string user;
  std::vector<std::string> files;
  std::vector<std::string> arguments;
  std::string main_class;
  std::string schedule;
  std::int64_t next_run_ms = 0;
  std::uint32_t timeout_s = 0;
  std::uint64_t last_number = 0;
  std::vector<JobRun> runs;

  std::string key() const { return job_key(project, name); }
  const JobRun* run(std::uint64_t number) const;
  bool is_active() const;
  std::string log_folder() const;  // Among the project's files.
  std::string log_path(std::uint64_t number) const;

  bool operator==(const ProjectJob&) const = default;
};

void encode(const ProjectJob& job, schema::Job::Builder out);
ProjectJob decode(schema::Job::Reader in);

}  // namespace hh
