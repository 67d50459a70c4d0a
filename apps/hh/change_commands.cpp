// The commands that make one commit without publishing. Each fills in its route's request.
#include <fmt/core.h>

#include "apps/hh/commands.hpp"
#include "apps/hh/flag_values.hpp"
#include "apps/hh/flags.hpp"
#include "apps/hh/output/console.hpp"
#include "apps/hh/output/reports.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/client/cluster_client.hpp"
#include "runtime/model/table/table_name.hpp"

namespace hh::cli {
namespace {

using nlohmann::json;

struct ChangeFlags {
  std::string table;
  bool json_wanted = false;
  bool dry_run = false;
  std::optional<std::uint64_t> if_version;
  json request = json::object();
};

std::string counted_in(const json& result, const char* field, std::string_view noun) {
  return counted(result.at(field).get<std::uint64_t>(), noun);
}

std::string outcome_of(const std::string& command, const json& result) {
  const std::string table = printable(result.at("table").get<std::string>());
  if (!result.at("changed").get<bool>()) {
    if (command == "delete") return fmt::format("no row of {} matches", table);
    return fmt::format("nothing to do: {} is like that already", table);
  }
  std::string what = "altered " + table;
  if (command == "drop") return fmt::format("dropped {}", table);
  if (command == "undrop") what = "brought back " + table;
  if (command == "rename") what = "renamed the table to " + table;
  if (command == "rollback") what = "rolled back " + table;
  if (command == "delete")
    what = fmt::format("deleted {} from {}", counted_in(result, "rows_removed", "row"), table);
  if (command == "compact") {
    what = fmt::format("compacted {} of {} into {}", counted_in(result, "parts_removed", "part"),
                       table, result.at("parts_added").dump());
  }
  return fmt::format("{}: version {}, {}", what, result.at("version").dump(),
                     counted_in(result, "rows", "row"));
}

std::string dry_run_outcome(const json& result) {
  return fmt::format(
      "dry run, so nothing was committed; it would delete {} of the {} in version {} of {}",
      format_count(result.at("rows_removed")), counted_in(result, "rows", "row"),
      result.at("version").dump(), printable(result.at("table").get<std::string>()));
}

void run_change(const std::string& command, ChangeFlags flags) {
  if (command == "alter" && flags.request.empty()) throw UsageError("say what to alter");
  ClusterClient cluster(ClusterAddress::from_environment(), {.silence = std::chrono::days(7)});
  const std::string path = cluster.table_path(flags.table);
  std::string query;
  if (flags.if_version) {
    flags.request["if_version"] = *flags.if_version;
    query = fmt::format("?if_version={}", *flags.if_version);
  }
  const std::string route = fmt::format("{}/{}{}", path, command, flags.dry_run ? "/dry-run" : "");
  const json result =
      command == "drop" ? cluster.remove(path + query) : cluster.change(route, flags.request);
  if (flags.json_wanted) return print_json(result);
  print_result((flags.dry_run ? dry_run_outcome(result) : outcome_of(command, result)) + "\n");
}

CLI::Option* add_sort_flag(CLI::App& command, json& request) {
  return add_value_flag(command, "--sort-by", "a,b",
                        "The order that compaction gives rows from now on",
                        [&](FlagValue value) { request["sort_by"] = value.names(); });
}

// CLI11 calls these in the order that they are defined, so a name can be freed and then reused.
void add_alter_flags(CLI::App& command, json& request) {
  add_value_flag(
      command, "--drop", "a,b", "Drop columns",
      [&](FlagValue value) {
        for (const auto& name : value.names()) {
          request["changes"].push_back({{"op", "drop"}, {"column", name}});
        }
      },
      Repeats::yes);
  const auto add_pairs = [&](const char* op, const char* field, const char* form,
                             const char* help) {
    const auto take = [&request, op, field](FlagValue value) {
      for (const auto& [name, text] : value.pairs()) {
        request["changes"].push_back({{"op", op}, {"column", name}, {field, text}});
      }
    };
    add_value_flag(command, std::string("--") + op, form, help, take, Repeats::yes);
  };
  add_pairs("rename", "to", "a=NEW,...", "Rename columns");
  add_pairs("widen", "type", "a=TYPE,...", "To a type that holds every value, such as float64");
  add_pairs("add", "type", "a=TYPE,...", "Add columns, which are NULL in the rows so far");
  auto* sort_by = add_sort_flag(command, request);
  command
      .add_flag_callback(
          "--no-sort", [&] { request["sort_by"] = json::array(); }, "Stop ordering rows")
      ->excludes(sort_by);
  add_value_flag(command, "--retention", "DURATION",
                 "How long replaced versions stay (default: 7d)",
                 [&](FlagValue value) { request["retention_s"] = seconds_in(value); });
  add_value_flag(command, "--auto-compact", "on|off", "Compaction in the background (default: on)",
                 [&](FlagValue value) { request["auto_compact"] = value.is_on(); });
}

struct VacuumFlags {
  std::optional<std::string> table;
  std::optional<std::uint64_t> retain_s;
  bool dry_run = false;
  bool json = false;
};

void run_vacuum(const VacuumFlags& flags) {
  ClusterClient cluster(ClusterAddress::from_environment(), {.silence = std::chrono::days(7)});
  nlohmann::json request{{"dry_run", flags.dry_run}};
  if (flags.table)
    request["table"] = TableName::parse(*flags.table, cluster.address().project).full();
  if (flags.retain_s) request["retain_s"] = *flags.retain_s;
  const auto result = cluster.change("/v1/vacuum", request);
  flags.json ? print_json(result) : print_result(vacuum_report(result, flags.dry_run));
  if (result.at("complete").get<bool>()) return;

  print_note(leftovers_report(result));
  // Keeping nothing is how rows are erased, so there the rest cannot wait.
  if (flags.retain_s == 0) {
    fail(Code::unavailable,
         "some copies were not erased; run this again once those nodes are up and those reads have "
         "ended");
  }
  print_note("note: nodes remove these by themselves as soon as they can");
}

}  // namespace

void add_change_commands(CLI::App& app) {
  const auto flags = std::make_shared<ChangeFlags>();
  json& request = flags->request;
  const auto add = [&](const char* name, const char* help) -> CLI::App& {
    auto& command = *app.add_subcommand(name, help);
    add_table_argument(command, flags->table);
    add_json_flag(command, flags->json_wanted);
    add_if_version_flag(command, [flags](std::uint64_t version) { flags->if_version = version; });
    return *command.callback([flags, name] { run_change(name, *flags); });
  };

  auto& deleting = add("delete", "Remove the rows that match a predicate");
  deleting.add_flag("--dry-run", flags->dry_run, "Count them, and commit nothing");
  add_value_flag(deleting, "--where", "EXPR", "A SQL predicate", [&request](FlagValue value) {
    if (value.text.empty()) value.refuse("a predicate");
    request["where"] = value.text;
  })->required();
  add_alter_flags(add("alter", "Change a table's columns or settings"), request);
  add_value_flag(add("rename", "Give a table another name"), "NEW", "", "Its new name",
                 [&request](FlagValue value) { request["to"] = value.text; })
      ->required();
  add_value_flag(add("rollback", "Make an earlier version the current one again"), "VERSION", "",
                 "As `hh history` lists it",
                 [&request](FlagValue value) { request["version"] = value.number(1, INT64_MAX); })
      ->required();
  auto& compact = add("compact", "Sort a table's rows by each key now, and merge its small parts");
  add_sort_flag(compact, request);
  compact.add_flag_callback(
      "--all", [&request] { request["all"] = true; },
      "Rewrite every part, as after dropping a column");
  add("drop", "Remove a table; it can be brought back until its retention ends");
  add("undrop", "Bring back the table that was last dropped under this name");
}

void add_vacuum_command(CLI::App& app) {
  const auto flags = std::make_shared<VacuumFlags>();
  auto& command =
      *app.add_subcommand("vacuum", "Remove expired versions and dropped tables for good");
  add_value_flag(command, "TABLE", "", "One table, dropped or not (default: all)",
                 [flags](FlagValue value) { flags->table = value.text; });
  add_value_flag(
      command, "--retain", "DURATION",
      "Keep what was replaced this recently, such as 12h or 0\n(default: each table's retention)",
      [flags](FlagValue value) { flags->retain_s = seconds_in(value); });
  command.add_flag("--dry-run", flags->dry_run, "Only say what would go");
  add_json_flag(command, flags->json);
  command.callback([flags] { run_vacuum(*flags); });
}

}  // namespace hh::cli
