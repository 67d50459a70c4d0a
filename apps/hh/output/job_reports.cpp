#include "apps/hh/output/job_reports.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "apps/hh/output/grid.hpp"
#include "apps/hh/output/reports.hpp"
#include "runtime/base/text.hpp"

namespace hh::cli {

std::string cpu_time_text(double seconds) {
  if (seconds >= 3600) return fmt::format("{:.1f} h", seconds / 3600);
  return fmt::format("{:.1f} s", seconds);
}

std::string files_report(const nlohmann::json& files) {
  Grid grid({{"file"}, {"size", true}, {"modified"}, {"by"}});
  for (const nlohmann::json& file : files) {
    grid.add({field_text(file, "path"), format_size(file.at("bytes")), field_text(file, "modified"),
              name_text(file, "user")});
  }
  return grid.take_text();
}

std::string jobs_report(const nlohmann::json& jobs) {
  Grid grid({{"job"}, {"file"}, {"by"}, {"schedule"}, {"next run"}, {"last run"}});
  for (const nlohmann::json& job : jobs) {
    const nlohmann::json& last = job.at("last_run");
    grid.add({name_text(job, "name"), field_text(job, "file"), name_text(job, "user"),
              field_text(job, "schedule"), field_text(job, "next_run"),
              last.is_null() ? "-" : field_text(last, "state")});
  }
  return grid.take_text();
}

std::string runs_report(const nlohmann::json& runs) {
  Grid grid({{"run", true}, {"state"}, {"as"}, {"started"}, {"ended"}, {"CPU", true}, {"fault"}});
  for (const nlohmann::json& run : runs) {
    grid.add({format_count(run.at("run")), field_text(run, "state"), name_text(run, "user"),
              field_text(run, "started"), field_text(run, "ended"),
              cpu_time_text(run.at("cpu_seconds")), field_text(run, "fault")});
  }
  return grid.take_text();
}

}  // namespace hh::cli
