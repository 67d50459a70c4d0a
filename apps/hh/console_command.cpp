#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include "apps/hh/commands.hpp"
#include "apps/hh/flags.hpp"
#include "apps/hh/local/home_files.hpp"
#include "apps/hh/output/console.hpp"
#include "apps/hh/output/reports.hpp"
#include "runtime/base/error.hpp"
#include "runtime/client/cluster_client.hpp"
#include "runtime/client/local_home.hpp"
#include "runtime/net/http/percent.hpp"

namespace hh::cli {
namespace {

struct ConsoleFlags {
  bool no_browser = false;
  bool json = false;
};

// Through a private file, since a browser's arguments are in the process list.
bool open_in_browser(const std::string& url) {
  if (environment_variable("DISPLAY").empty() && environment_variable("WAYLAND_DISPLAY").empty())
    return false;
  const std::filesystem::path home = local_home();
  if (std::filesystem::create_directories(home))
    std::filesystem::permissions(home, std::filesystem::perms::owner_all);
  std::string page = home / "console.html";
  write_home_file(
      page,
      fmt::format("<!doctype html>\n<meta http-equiv=\"refresh\" content=\"0; url={}\">\n", url));

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
  unsetenv("HH_TOKEN");
  std::string program = "xdg-open";
  const std::array<char*, 3> arguments{program.data(), page.data(), nullptr};
  const int error =
      posix_spawnp(nullptr, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return error == 0;
}

void run_console(const ConsoleFlags& flags) {
  ClusterClient cluster(ClusterAddress::from_environment());
  const std::string ticket = cluster.post("/v1/tickets", nlohmann::json::object()).at("ticket");
  // Parsed and encoded, the two are safe in the page's markup.
  const std::string url =
      fmt::format("{}/#ticket={}", http::Endpoint::parse_url(cluster.current_url()).url(),
                  http::percent_encode(ticket));
  flags.json ? print_json({{"url", url}}) : print_result(url + "\n");
  const bool opened = !flags.no_browser && open_in_browser(url);
  print_note(
      fmt::format("note: {} signs you in once, within 2 minutes",
                  opened ? "opening a browser; this link" : "open this link in a browser; it"));
}

}  // namespace

void add_console_command(CLI::App& app) {
  const auto flags = std::make_shared<ConsoleFlags>();
  auto& command = *app.add_subcommand("console", "Open the web console, signed in");
  command.add_flag("--no-browser", flags->no_browser, "Only print the link");
  add_json_flag(command, flags->json);
  command.callback([flags] { run_console(*flags); });
}

}  // namespace hh::cli
