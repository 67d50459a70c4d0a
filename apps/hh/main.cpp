#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "apps/hh/commands.hpp"
#include "apps/hh/flags.hpp"
#include "apps/hh/help/help.hpp"
#include "apps/hh/output/console.hpp"
#include "runtime/base/error.hpp"

namespace hh::cli {
namespace {

constexpr int failed = 1;
constexpr int wrong_usage = 2;

int refuse_usage(const CLI::App& app, std::string_view reason) {
  print_note(fmt::format("hh: {}\nSee `{} --help`.", reason, full_name(chosen_command(app))));
  return wrong_usage;
}

void add_project_flags(CLI::App& command) {
  const auto subcommands = command.get_subcommands({});
  for (CLI::App* each : subcommands) add_project_flags(*each);
  if (!subcommands.empty() || command.get_option_no_throw("--project") != nullptr) return;
  add_value_flag(command, "--project", "NAME",
                 "The project to act in (default: HH_PROJECT, or the table's)",
                 [](FlagValue value) {
                   if (value.text.empty()) value.refuse("a project's name");
                   setenv("HH_PROJECT", std::string(value.text).c_str(), 1);
                 })
      ->group("Options");
}

void add_commands(CLI::App& app) {
  const auto add_group = [&](const char* title, std::initializer_list<void (*)(CLI::App&)> adders) {
    app.group(title);
    for (const auto add : adders) add(app);
  };
  add_group("Rows", {add_publish_command, add_scan_command, add_changes_command,
                     add_python_commands, add_sql_url_command});
  add_group("Tables", {add_table_commands, add_metadata_commands, add_console_command});
  add_group("Changes", {add_change_commands, add_reshard_command, add_vacuum_command});
  add_group("Kafka", {add_stream_commands});
  add_group("Jobs", {add_file_commands, add_job_commands});
  add_group("Cluster", {add_cluster_commands, add_tls_command});
  add_group("Teams", {add_access_commands, add_sign_in_commands});
  add_group("Backups and other clusters",
            {add_backup_commands, add_replication_commands, add_events_command, add_peer_commands});
  add_project_flags(app);
  add_group("Shell", {add_completion_command});
  add_help(app);
}

// `hh --project p ls` means `hh ls --project p`, and `hh help ls` means `hh ls --help`.
void put_command_first(std::vector<std::string>& words) {
  if (words.empty()) return;
  if (words.front() == "help" || words.front() == "version") words.front().insert(0, "--");
  const std::string& first = words.front();
  const bool one_word = first.starts_with("--project=") || first == "--help" || first == "--json";
  const int count = first == "--project" ? 2 : static_cast<int>(one_word);
  const auto end = std::ranges::find(words, "--");
  if (count < end - words.begin()) std::rotate(words.begin(), words.begin() + count, end);
}

int run(std::vector<std::string> words) {
  put_command_first(words);
  run_if_python_command(words);

  CLI::App app("Hungry Hippos: a table store that shards each replica by a different key.", "hh");
  app.set_version_flag("--version", "hh " HH_VERSION, "Print the version and exit");
  app.require_subcommand(1);
  add_commands(app);
  if (words.empty()) {
    print_note(app.help());
    return wrong_usage;
  }
  if (words.front() == "--complete")
    return print_completions(app, {words.begin() + 1, words.end()}) ? 0 : failed;

  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
    return 0;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return refuse_usage(app, explain(app, error, words));
  } catch (const UsageError& error) {
    return refuse_usage(app, error.what());
  }
}

// Otherwise a socket could become descriptor 1 and be sent our output. Using these still fails.
void occupy_closed_standard_streams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

}  // namespace
}  // namespace hh::cli

int main(int argc, char** argv) {
  hh::cli::occupy_closed_standard_streams();
  // As errors from write(), these can be reported and cleaned up after.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return hh::cli::run({argv + 1, argv + argc});
  } catch (const std::filesystem::filesystem_error& error) {
    hh::cli::print_note("hh: cannot use " + error.path1().string() + ": " + error.code().message());
  } catch (...) {
    hh::cli::print_note(std::string("hh: ") + hh::current_error().what());
  }
  return hh::cli::failed;
}
