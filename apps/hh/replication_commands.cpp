#include "apps/hh/commands.hpp"
#include "apps/hh/flags.hpp"
#include "apps/hh/output/access_reports.hpp"
#include "apps/hh/output/console.hpp"
#include "apps/hh/output/reports.hpp"
#include "runtime/base/text.hpp"
#include "runtime/client/local_home.hpp"
#include "runtime/client/transfer/replicator.hpp"
#include "runtime/net/http/percent.hpp"

namespace hh::cli {
namespace {

struct ReplicationFlags {
  std::string to;
  std::string token_file;
  std::string ca_file;
  bool follow = false;
  std::string table;
  bool all = false;
  nlohmann::json request = nlohmann::json::object();
  std::string project;
  bool json = false;
};

void run_replicate(const ReplicationFlags& flags) {
  const ClusterAddress source = ClusterAddress::from_environment();
  ClusterAddress destination{.urls = urls_in(flags.to, "--to"),
                             .ca_file = flags.ca_file.empty() ? source.ca_file : flags.ca_file};
  const auto token = read_home_file(flags.token_file);
  // The name is not shown, in case it is the token itself.
  if (!token)
    fail(Code::not_found,
         "--to-token-file names no file; it takes a file that holds the destination's token");
  std::istringstream(*token) >> destination.token;

  const auto copied = [&](const SentImage& sent, std::uint64_t event) {
    if (flags.json)
      return print_json({{"table", sent.table},
                         {"version", sent.version},
                         {"event", event},
                         {"parts", sent.parts},
                         {"bytes", sent.bytes}});
    print_result(fmt::format("{} is at event {}: sent {}, {}\n", printable(sent.table), event,
                             counted(sent.parts, "part"), format_size(sent.bytes)));
  };
  const auto dropped = [](const std::string& table) { print_note("dropped " + printable(table)); };
  const auto failed = [](const std::string& message) { print_note("hh: " + message); };
  const auto noted = [](const std::string& message) { print_note("note: " + printable(message)); };
  Replicator replicator(source, destination, {copied, dropped, failed, noted});
  if (flags.follow) replicator.follow();
  if (!replicator.run_round()) fail(Code::conflict, "not everything was copied");
  print_note("the destination is up to date");
}

void run_role_change(const std::string& verb, const ReplicationFlags& flags) {
  if (flags.all != flags.table.empty()) throw UsageError("name a table, or pass --all");
  if (flags.all && !flags.request.empty()) throw UsageError("--if-version is for one table");
  ClusterClient cluster(ClusterAddress::from_environment());
  std::vector<std::string> tables{flags.table};
  if (flags.all) {
    const std::string project = TableName::parse("any", cluster.address().project).project;
    const auto state = cluster.get(cluster.project_path() + "/state");
    tables.clear();
    for (const auto& table : state.at("tables")) {
      if (!table.at("dropped").get<bool>()) tables.push_back(table.at("name"));
    }
    if (tables.empty()) print_note(printable("project " + project + " has no table"));
  }
  auto results = nlohmann::json::array();
  for (const std::string& table : tables) {
    const auto& result = results.emplace_back(
        cluster.change(fmt::format("{}/{}", cluster.table_path(table), verb), flags.request));
    if (flags.json) continue;
    const std::string name = printable(field_text(result, "table"));
    print_result(result.at("changed").get<bool>() ? fmt::format("{}d {}\n", verb, name)
                                                  : fmt::format("{} is {} primary already\n", name,
                                                                verb == "promote" ? "a" : "no"));
  }
  if (flags.json) print_json(flags.all ? results : results.front());
}

void run_sources(const ReplicationFlags& flags) {
  const auto sources = ClusterClient(ClusterAddress::from_environment())
                           .get("/v1/projects/" + http::percent_encode(flags.project) + "/sources");
  if (flags.json) return print_json(sources);
  sources.empty() ? print_note("nothing has been replicated to this project")
                  : print_result(sources_report(sources));
}

}  // namespace

void add_replication_commands(CLI::App& app) {
  const auto flags = std::make_shared<ReplicationFlags>();
  auto& replicate =
      *app.add_subcommand("replicate", "Copy a project, or all that you own, to another cluster");
  const auto add_text = [&](const char* flag, const char* form, const char* help,
                            std::string& text) {
    return add_value_flag(replicate, flag, form, help,
                          [&text](FlagValue value) { text = value.text; });
  };
  add_text("--to", "URL", "A node of the destination, or several with commas", flags->to)
      ->required();
  add_text("--to-token-file", "FILE", "Holds the token for the destination", flags->token_file)
      ->required();
  add_text("--to-ca-file", "FILE", "The destination's CA (default: the source's)", flags->ca_file);
  replicate.add_flag("--follow", flags->follow, "Go on as the source changes");
  add_json_flag(replicate, flags->json);
  replicate.callback([flags] { run_replicate(*flags); });

  const auto add_role_change = [&](const std::string& verb, const char* help) {
    auto& command = *app.add_subcommand(verb, help);
    add_value_flag(command, "TABLE", "", "project.table, or a table in --project",
                   [flags](FlagValue value) { flags->table = value.text; });
    command.add_flag("--all", flags->all, "Every table of --project");
    add_if_version_flag(command,
                        [flags](std::uint64_t version) { flags->request["if_version"] = version; });
    add_json_flag(command, flags->json);
    command.callback([flags, verb] { run_role_change(verb, *flags); });
  };
  add_role_change("promote", "Make a replica the primary, which takes writes");
  add_role_change("demote", "Stop a primary's writes, so that another can take over");

  auto& sources =
      *app.add_subcommand("sources", "Show how far a project has been replicated to this cluster");
  add_text_argument(sources, "PROJECT", "The project", flags->project);
  add_json_flag(sources, flags->json);
  sources.callback([flags] { run_sources(*flags); });
}

}  // namespace hh::cli
