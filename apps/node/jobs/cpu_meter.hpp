// Charges the CPU time of jobs, notebooks and SQL to their projects, for each calendar month. It
// adds this node's charges to the cluster's tallies once a second. Thread-safe.
#pragma once

#include <condition_variable>
#include <thread>

#include "apps/node/api/api.hpp"

namespace hh {

class CpuMeter {
 public:
  explicit CpuMeter(const Api& api);
  void stop() { flusher_ = {}; }

  void charge(const Project& project, Duration cpu);
  void charge(const JobRun& run, Duration cpu);  // So that its time is known if its node dies.
  void flush();                                  // What cannot be stored now is tried again later.

  // The calling thread needs a ThreadLoop.
  std::vector<Duration> used_by(const std::vector<const Project*>& projects);
  Duration used_by(const JobRun& run);
  // For each of them that is past its quota, what to tell its members.
  std::map<std::string, std::string> refusals(std::vector<const Project*> projects);
  void check_quota(const Project& project);  // Throws `forbidden`.

 private:
  std::string key_of(const Project& project) const;
  std::vector<Duration> read(const std::vector<std::string>& keys);

  const Api& api_;
  std::mutex mutex_;
  std::mutex flushing_;
  std::condition_variable_any never_;
  std::map<std::string, Duration> unstored_;
  std::jthread flusher_;
};

}  // namespace hh
