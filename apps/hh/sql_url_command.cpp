#include "apps/hh/commands.hpp"
#include "apps/hh/flags.hpp"
#include "apps/hh/output/console.hpp"
#include "apps/hh/output/reports.hpp"
#include "runtime/client/cluster_client.hpp"

namespace hh::cli {

void add_sql_url_command(CLI::App& app) {
  const auto json = std::make_shared<bool>();
  auto& command = *app.add_subcommand(
      "sql-url", "Print the URL for PostgreSQL clients, whose password is your token");
  add_json_flag(command, *json);
  command.callback([json] {
    const nlohmann::json reply = ClusterClient(ClusterAddress::from_environment()).get("/v1/sql");
    *json ? print_json(reply) : print_result(reply.at("url").get<std::string>() + "\n");
  });
}

}  // namespace hh::cli
