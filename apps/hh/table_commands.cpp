#include "apps/hh/commands.hpp"
#include "apps/hh/flags.hpp"
#include "apps/hh/output/console.hpp"
#include "apps/hh/output/grid.hpp"
#include "apps/hh/output/reports.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/client/cluster_client.hpp"

namespace hh::cli {
namespace {

struct TableFlags {
  std::string table;
  bool json = false;
  bool dropped = false;
};

void run_ls(ClusterClient& cluster, const TableFlags& flags) {
  const auto tables = cluster.get(flags.dropped ? "/v1/tables?dropped=true" : "/v1/tables");
  if (flags.json) return print_json(tables);
  if (tables.empty() && flags.dropped) return print_note("no table can be undropped");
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

void run_history(ClusterClient& cluster, const TableFlags& flags) {
  const auto versions = cluster.get(cluster.table_path(flags.table) + "/history");
  flags.json ? print_json(versions) : print_result(history_report(versions));
}

struct EventsFlags {
  std::optional<std::uint64_t> after;
  std::uint64_t limit = UINT64_MAX;
  bool follow = false;
  bool json = false;
};

void run_events(const EventsFlags& flags) {
  ClusterClient cluster(ClusterAddress::from_environment());
  Grid grid({{"event", true}, {"time"}, {"change"}, {"table"}, {"version", true}, {"rows", true}});
  auto listed = nlohmann::json::array();
  std::optional<std::uint64_t> after = flags.after;
  for (std::uint64_t left = flags.limit; left > 0;) {
    const auto page = cluster.get(
        fmt::format("/v1/events?after={}&wait_s={}", after.value_or(0), flags.follow ? 30 : 0));
    // Without a place to go on from, whatever the log has will do.
    if (page.at("trimmed").get<bool>() && (flags.after || (after && flags.follow))) {
      fail(Code::not_found,
           "the log does not go on from event {}: it has been trimmed, or ends at {}; without "
           "--after, this lists what it has",
           after.value_or(0), field_text(page, "last"));
    }
    for (const auto& event : page.at("events")) {
      if (left == 0) break;
      --left;
      if (!flags.json) {
        grid.add({field_text(event, "id"), field_text(event, "time"), field_text(event, "change"),
                  field_text(event, "table"), field_text(event, "version"),
                  format_count(event.at("rows"))});
      } else if (flags.follow) {
        print_json(event);
      } else {
        listed.push_back(event);
      }
    }
    if (flags.follow && !flags.json) print_result(grid.take_text());
    after = page.at("next").get<std::uint64_t>();
    if (!flags.follow && page.at("next") == page.at("last")) break;
  }
  if (!flags.follow) flags.json ? print_json(listed) : print_result(grid.take_text());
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
  add("ls", "List the tables", run_ls)
      .add_flag("--dropped", flags->dropped, "List those that `hh undrop` can bring back");
  add_table_argument(add("describe", "Show a table's columns, buckets and owners", run_describe),
                     flags->table);
  add_table_argument(add("parts", "List a table's files and the nodes that hold them", run_parts),
                     flags->table);
  add_table_argument(add("history", "List a table's retained versions", run_history), flags->table);
}

void add_events_command(CLI::App& app) {
  const auto flags = std::make_shared<EventsFlags>();
  auto& command = *app.add_subcommand("events", "List the commits to all tables that you may read");
  add_value_flag(command, "--after", "N", "Only those after this event",
                 [flags](FlagValue value) { flags->after = value.number(0, INT64_MAX); });
  add_value_flag(command, "--limit", "N", "At most this many",
                 [flags](FlagValue value) { flags->limit = value.number(1, INT64_MAX); });
  command.add_flag("--follow", flags->follow, "Go on as they come");
  add_json_flag(command, flags->json);
  command.callback([flags] { run_events(*flags); });
}

}  // namespace hh::cli
