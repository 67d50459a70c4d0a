#include "apps/hh/commands.hpp"
#include "apps/hh/flags.hpp"
#include "apps/hh/output/console.hpp"
#include "apps/hh/output/reports.hpp"
#include "runtime/client/cluster_client.hpp"

namespace hh::cli {
namespace {

struct TableFlags {
  std::string table;
  bool json = false;
};

void run_ls(ClusterClient& cluster, const TableFlags& flags) {
  const auto tables = cluster.get("/v1/tables");
  if (flags.json) return print_json(tables);
  if (tables.empty()) return print_note("no tables yet; `hh publish TABLE FILE` makes one");
  print_result(tables_report(tables));
}

void run_describe(ClusterClient& cluster, const TableFlags& flags) {
  const auto table = cluster.get(cluster.table_path(flags.table));
  flags.json ? print_json(table) : print_result(table_report(table));
}

void run_parts(ClusterClient& cluster, const TableFlags& flags) {
  const auto parts = cluster.get(cluster.table_path(flags.table) + "/parts");
  flags.json ? print_json(parts) : print_result(parts_report(parts));
}

void run_drop(ClusterClient& cluster, const TableFlags& flags) {
  const auto dropped = cluster.remove(cluster.table_path(flags.table));
  if (flags.json) return print_json(dropped);
  print_result("dropped " + printable(dropped.at("name").get<std::string>()) + "\n");
}

}  // namespace

void add_table_commands(CLI::App& app) {
  const auto flags = std::make_shared<TableFlags>();
  const auto add = [&](const char* name, const char* help,
                       void (*action)(ClusterClient&, const TableFlags&)) -> CLI::App& {
    auto& command = *app.add_subcommand(name, help);
    add_json_flag(command, flags->json);
    return *command.callback([flags, action] {
      ClusterClient cluster(ClusterAddress::from_environment());
      action(cluster, *flags);
    });
  };
  add("ls", "List the tables", run_ls);
  add_table_argument(add("describe", "Show a table's columns, buckets and owners", run_describe),
                     flags->table);
  add_table_argument(add("parts", "List a table's files and the nodes that hold them", run_parts),
                     flags->table);
  add_table_argument(add("drop", "Remove a table", run_drop), flags->table);
}

}  // namespace hh::cli
