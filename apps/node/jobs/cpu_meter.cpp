#include "apps/node/jobs/cpu_meter.hpp"

#include <spdlog/spdlog.h>

#include "runtime/meta/catalog/tallies.hpp"
#include "runtime/model/types/times.hpp"

namespace hh {
namespace {

constexpr Duration cpu_flush_interval{1000};
constexpr Duration month_kept = std::chrono::days(32);
constexpr Duration run_kept = std::chrono::days(1);

std::string run_key(const JobRun& run) { return "run/" + run.token_digest; }

}  // namespace

CpuMeter::CpuMeter(const Api& api)
    : api_(api), flusher_([this](const std::stop_token& stop) {
        const ThreadLoop loop;
        while (!stop.stop_requested()) {
          flush();
          std::unique_lock lock(mutex_);
          never_.wait_for(lock, stop, cpu_flush_interval, [] { return false; });
        }
      }) {}

// A project that is made again starts from nothing.
std::string CpuMeter::key_of(const Project& project) const {
  const std::string month = format_time(api_.node().time->now_ms()).substr(0, 7);
  return fmt::format("cpu/{}/{}/{}", month, project.created_ms, project.name);
}

void CpuMeter::charge(const Project& project, Duration cpu) {
  const std::lock_guard lock(mutex_);
  if (cpu > Duration(0)) unstored_[key_of(project)] += cpu;
}

void CpuMeter::charge(const JobRun& run, Duration cpu) {
  const std::lock_guard lock(mutex_);
  if (cpu > Duration(0)) unstored_[run_key(run)] += cpu;
}

void CpuMeter::flush() {
  const std::lock_guard one_at_a_time(flushing_);
  std::unique_lock lock(mutex_);
  const std::map<std::string, Duration> charges = unstored_;
  lock.unlock();
  for (const auto& [key, cpu] : charges) {
    const Tally more{
        static_cast<std::uint64_t>(cpu.count()),
        api_.node().time->now_ms() + (key.starts_with("cpu/") ? month_kept : run_kept).count()};
    try {
      api_.check_open();
      api_.wait(update_tally(api_.node(), key, [more](Tally& tally) {
        tally = {tally.count + more.count, more.ends_ms};
      }));
    } catch (const Error& error) {
      return spdlog::debug("CPU time is not stored yet: {}", error.what());
    }
    const std::lock_guard stored(mutex_);
    unstored_[key] -= cpu;
    if (unstored_[key] == Duration(0)) unstored_.erase(key);
  }
}

std::vector<Duration> CpuMeter::read(const std::vector<std::string>& keys) {
  const std::vector<std::uint64_t> stored = api_.wait(read_tallies(api_.node(), keys));
  std::vector<Duration> used(stored.begin(), stored.end());
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (const auto more = unstored_.find(keys[i]); more != unstored_.end()) used[i] += more->second;
  }
  return used;
}

std::vector<Duration> CpuMeter::used_by(const std::vector<const Project*>& projects) {
  std::vector<std::string> keys;
  keys.reserve(projects.size());
  for (const Project* project : projects) keys.push_back(key_of(*project));
  return read(keys);
}

Duration CpuMeter::used_by(const JobRun& run) {
  return run.state == RunState::RUNNING ? read({run_key(run)}).front() : Duration(run.cpu_ms);
}

std::map<std::string, std::string> CpuMeter::refusals(std::vector<const Project*> projects) {
  std::erase_if(projects, [](const Project* project) { return !project->cpu_quota_s; });
  const std::vector<Duration> used = used_by(projects);
  std::map<std::string, std::string> refused;
  for (std::size_t i = 0; i < projects.size(); ++i) {
    const std::uint64_t quota_s = projects[i]->cpu_quota_s.value_or(0);
    if (used[i] < std::chrono::seconds(quota_s)) continue;
    refused[projects[i]->name] = fmt::format(
        "project {} has used {:.1f} s of its CPU quota of {} s this month, so it starts no job, "
        "notebook or SQL statement; an administrator can raise it with `hh project quota --cpu`",
        in_quotes(projects[i]->name), std::chrono::duration<double>(used[i]).count(), quota_s);
  }
  return refused;
}

void CpuMeter::check_quota(const Project& project) {
  const auto refused = refusals({&project});
  if (!refused.empty()) throw Error(Code::forbidden, refused.begin()->second);
}

}  // namespace hh
