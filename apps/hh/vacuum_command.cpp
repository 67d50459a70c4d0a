#include "apps/hh/commands.hpp"
#include "apps/hh/durations.hpp"
#include "apps/hh/flags.hpp"
#include "apps/hh/output/console.hpp"
#include "apps/hh/output/reports.hpp"
#include "runtime/base/error.hpp"
#include "runtime/client/cluster_client.hpp"
#include "runtime/model/table/table_name.hpp"

namespace hh::cli {
namespace {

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
