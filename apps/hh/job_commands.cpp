// A project's jobs, and your notebook server.
#include <unistd.h>

#include <thread>

#include "apps/hh/commands.hpp"
#include "apps/hh/output/job_reports.hpp"
#include "apps/hh/request_commands.hpp"
#include "runtime/net/http/connection.hpp"
#include "runtime/net/http/error_body.hpp"

namespace hh::cli {
namespace {

using nlohmann::json;

constexpr const char* job_help = "project.job, or a job in --project";
constexpr const char* arguments_help = "For the program; put them after --";
constexpr std::chrono::minutes outage_patience{5};
constexpr std::chrono::minutes queued_notebook_patience{1};
constexpr std::chrono::milliseconds poll_pause{100};

json as_run(FlagValue value) { return value.number(1, INT64_MAX); }

// The run goes on through an outage, so whoever waits for it should too.
json get_patiently(ClusterClient& cluster, const std::string& path) {
  for (const http::Deadline deadline(outage_patience);;
       std::this_thread::sleep_for(5 * poll_pause)) {
    try {
      return cluster.get(path);
    } catch (const Error& error) {
      if (!http::worth_another_node(error.code()) || deadline.passed()) throw;
    }
  }
}

// A program's output must not steer the terminal of whoever reads it.
void show_output(int fd, std::string_view text) {
  std::string shown;
  for (std::string_view rest = text; isatty(fd) != 0 && !rest.empty();) {
    const std::size_t end = std::min(rest.find_first_of("\n\t"), rest.size());
    shown += printable(rest.substr(0, end)) + std::string(rest.substr(end, 1));
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  write_fully(fd, shown.empty() ? text : shown, "the log");
}

// Gives the run as it was at the end.
json read_log(ClusterClient& cluster, const Asked& asked, std::uint64_t run, bool follows,
              const std::function<void(std::string_view)>& take) {
  for (std::uint64_t offset = 0;;) {
    const std::string path =
        fmt::format("{}/runs/{}/log?offset={}&wait_s={}", asked.path(cluster, "jobs"), run, offset,
                    follows ? 10 : 0);
    const json piece = follows ? get_patiently(cluster, path) : cluster.get(path);
    take(piece.at("text").get_ref<const std::string&>());
    const bool is_all = std::exchange(offset, piece.at("next")) == piece.at("next");
    if (piece.at("ended") == true || (is_all && !follows)) return piece.at("run");
  }
}

json create_job(ClusterClient& cluster, Asked& asked) {
  const TableName name = asked.qualified(cluster);
  json& body = asked.body;
  body.update({{"name", name.table},
               {"main_class", take_field(body, "class")},
               {"timeout_s", take_field(body, "timeout")}});
  return cluster.change("/v1/projects/" + http::percent_encode(name.project) + "/jobs", body);
}

json run_job(ClusterClient& cluster, Asked& asked) {
  const bool waits = take_field(asked.body, "wait") == true;
  json run = cluster.change(asked.path(cluster, "jobs") + "/runs", asked.body);
  if (!waits) return run;
  run = read_log(cluster, asked, run.at("run"), true, std::bind_front(show_output, STDERR_FILENO));
  if (run.at("state") != "succeeded") {
    asked.failure = {
        Code::invalid,
        printable(fmt::format(
            "run {} of {} {}", run.at("run").dump(), asked.name,
            run.at("state") == "stopped" ? "was stopped" : "failed: " + field_text(run, "fault")))};
  }
  return run;
}

json show_log(ClusterClient& cluster, Asked& asked) {
  json number = asked.body.value("run", json());
  if (number.is_null()) {
    const json last = cluster.get(asked.path(cluster, "jobs")).at("last_run");
    if (last.is_null()) fail(Code::not_found, "the job has not run yet; `hh job run` starts it");
    number = last.at("run");
  }
  std::string text;
  json run =
      read_log(cluster, asked, number, asked.body.contains("follow"), [&](std::string_view piece) {
        asked.json_wanted ? void(text += piece) : show_output(STDOUT_FILENO, piece);
      });
  run["text"] = text;
  return run;
}

std::string run_states(const json& runs, const Asked& asked) {
  std::string text;
  for (const json& run : runs.is_array() ? runs : json::array({runs})) {
    text += printable(fmt::format("run {} of {}: {}", run.at("run").dump(), asked.name,
                                  field_text(run, "state"))) +
            "\n";
  }
  if (text.empty()) print_note("the job has no run that is queued or running");
  return text;
}

void add_job_definitions(CLI::App& family) {
  RequestCommand(family, "create", "Make a job of one of the project's files", create_job,
                 RequestCommand::says("created job {0}"))
      .name(job_help)
      .value("--file", "PATH", "A .py file, or with --spark also a .jar")
      .required()
      .values("--with", "PATH", "Another file to put beside it; may be repeated")
      .flag("--spark", "Hand it to spark-submit")
      .value("--class", "NAME", "A .jar's main class (default: its manifest's)")
      .value("--schedule", "CRON", "When it runs, in UTC, such as '30 2 * * *' or @hourly")
      .value("--timeout", "DURATION", "How long a run may take (default: 24h)", seconds_in)
      .flag("--replace", "Change a job that exists, and keep its history")
      .rest("ARGUMENTS", "arguments", arguments_help);
  const RequestCommand list(
      family, "ls", "List the project's jobs",
      [](ClusterClient& cluster, Asked&) { return cluster.get(cluster.project_path() + "/jobs"); },
      RequestCommand::shows(jobs_report));
  RequestCommand(
      family, "drop", "Remove a job and its history; its files and logs stay",
      [](ClusterClient& cluster, Asked& asked) {
        return cluster.remove(asked.path(cluster, "jobs"));
      },
      RequestCommand::says("dropped job {0}"))
      .name(job_help);
}

void add_job_runs(CLI::App& family) {
  RequestCommand(family, "run", "Start a job now", run_job, run_states)
      .name(job_help)
      .flag("--wait", "Show its log until it ends, and fail if it does")
      .rest("ARGUMENTS", "arguments", "In place of the job's own; put them after --");
  RequestCommand(
      family, "history", "List a job's last runs, newest first",
      [](ClusterClient& cluster, Asked& asked) {
        return cluster.get(asked.path(cluster, "jobs") + "/runs");
      },
      RequestCommand::shows(runs_report))
      .name(job_help);
  RequestCommand(family, "logs", "Print a run's output", show_log,
                 [](const json&, const Asked&) { return ""; })
      .name(job_help)
      .value("--run", "N", "Which (default: the last)", as_run)
      .flag("--follow", "Go on until it ends");
  RequestCommand(
      family, "stop", "Stop a job's runs",
      [](ClusterClient& cluster, Asked& asked) {
        return cluster.change(asked.path(cluster, "jobs") + "/stop", asked.body);
      },
      run_states)
      .name(job_help)
      .value("--run", "N", "Only this one", as_run);
}

json start_notebook(ClusterClient& cluster, Asked& asked) {
  const std::string path = cluster.project_path() + "/notebook";
  json notebook = cluster.change(path, asked.body);
  if (notebook.at("url").is_null())
    print_note("starting JupyterLab; the first time, that installs it");
  for (const http::Deadline deadline(queued_notebook_patience); notebook.at("url").is_null();) {
    const std::string state = notebook.at("state");
    if (state == "queued" && deadline.passed()) {
      cluster.remove(path);
      fail(Code::busy, "the nodes are running as many jobs as they take; try again later");
    }
    if (state != "queued" && state != "starting") {
      fail(Code::invalid, "the notebook server has {}: {}{}", state,
           printable(field_text(notebook, "fault")),
           notebook.at("log").is_null() ? ""
                                        : printable("; its log is " + field_text(notebook, "log")));
    }
    std::this_thread::sleep_for(poll_pause);
    notebook = get_patiently(cluster, path);
  }
  return notebook;
}

void add_notebook_commands(CLI::App& family) {
  const RequestCommand start(family, "start",
                             "Start your JupyterLab in the project, and print its URL",
                             start_notebook, [](const json& notebook, const Asked&) {
                               return printable(field_text(notebook, "url")) + "\n";
                             });
  const RequestCommand stop(
      family, "stop", "Stop it; its notebooks stay in the project",
      [](ClusterClient& cluster, Asked&) {
        return cluster.remove(cluster.project_path() + "/notebook");
      },
      RequestCommand::says("your notebook server is not running now"));
}

}  // namespace

void add_job_commands(CLI::App& app) {
  auto& jobs = *app.add_subcommand("job", "Run a project's Python and Spark programs")
                    ->require_subcommand(1);
  add_job_definitions(jobs);
  add_job_runs(jobs);
  add_notebook_commands(
      *app.add_subcommand("notebook", "Start and stop your JupyterLab")->require_subcommand(1));
}

}  // namespace hh::cli
