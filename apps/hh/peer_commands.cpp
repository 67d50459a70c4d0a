// Other clusters, and their public tables.
#include "apps/hh/commands.hpp"
#include "apps/hh/output/access_reports.hpp"
#include "apps/hh/request_commands.hpp"
#include "runtime/base/text.hpp"

namespace hh::cli {
namespace {

using nlohmann::json;

json as_file_text(FlagValue value) { return value.file_content(); }

std::string peer_path(const Asked& asked) {
  return "/v1/peers/" + http::percent_encode(asked.name);
}

json import_from_peer(ClusterClient& cluster, Asked& asked) {
  const TableName theirs = TableName::parse(asked.other);
  const std::string own = asked.body.value("LOCAL_TABLE", theirs.table);
  ClusterClient patient(cluster.address(), {.silence = std::chrono::hours(24)});
  return patient.change(patient.table_path(own) + "/peer-import",
                        {{"peer", asked.name},
                         {"table", theirs.full()},
                         {"overwrite", asked.body.contains("overwrite")}});
}

}  // namespace

void add_peer_commands(CLI::App& app) {
  auto& family = *app.add_subcommand("peer", "Import the public tables of other clusters")
                      ->require_subcommand(1);
  RequestCommand(
      family, "add", "Let users search and import another cluster's public tables",
      [](ClusterClient& cluster, Asked& asked) {
        return cluster.put(peer_path(asked),
                           {{"url", asked.other}, {"ca", take_field(asked.body, "ca_file")}});
      },
      RequestCommand::says("{0} is a peer, at {1}"))
      .name("What to call it")
      .other("URL", "Of one of its nodes")
      .value("--ca-file", "FILE", "Its CA (default: the system's)", as_file_text);
  const RequestCommand list(
      family, "ls", "List the peers",
      [](ClusterClient& cluster, Asked&) { return cluster.get("/v1/peers"); },
      RequestCommand::shows(peers_report));
  RequestCommand(family, "import", "Copy a peer's public table into your project", import_from_peer,
                 [](const json& reply, const Asked&) {
                   return printable(fmt::format("imported {}: {}", field_text(reply, "table"),
                                                counted(reply.at("rows"), "row"))) +
                          "\n";
                 })
      .name("As `hh peer ls` lists it", "PEER")
      .other("TABLE", "project.table, as `hh search --peers` lists it")
      .value("LOCAL_TABLE", "", "Its name here (default: the same, in --project)")
      .flag("--overwrite", "Replace a table that exists");
  RequestCommand(
      family, "remove", "Forget a peer; tables that were imported stay",
      [](ClusterClient& cluster, Asked& asked) { return cluster.remove(peer_path(asked)); },
      RequestCommand::says("removed peer {0}"))
      .name("The peer");
}

}  // namespace hh::cli
