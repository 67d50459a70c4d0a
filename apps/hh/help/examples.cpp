// test/cluster/test_help.py runs these.
#include <fmt/core.h>

#include <map>

#include "apps/hh/help/help.hpp"

namespace hh::cli {
namespace {

const std::map<std::string_view, std::vector<std::string_view>> examples{
    {"hh",
     {"hh up", "hh publish sales sales.csv --shard-by customer,product",
      R"(hh scan sales --where "customer = 42")"}},

    {"hh up", {"hh up --nodes 3", "hh up --kafka"}},
    {"hh down", {"hh down"}},
    {"hh status", {"hh status --wait 60"}},
    {"hh fsck", {"hh fsck --repair"}},
    {"hh recover", {"hh recover"}},
    {"hh node add", {"hh node add --weight 2"}},
    {"hh node remove", {"hh node remove node1"}},
    {"hh node stop", {"hh node stop node2"}},
    {"hh node start", {"hh node start node2"}},
    {"hh tls init", {"hh tls init certificates db1 db2 db3"}},

    {"hh publish",
     {"hh publish sales sales.csv --shard-by customer,product",
      "hh publish sales 'july/*.parquet' --id 2024-07"}},
    {"hh scan",
     {R"(hh scan sales --where "customer = 42 and product = 'oil'" --columns day,price)",
      "hh scan sales --output sales.parquet"}},
    {"hh changes", {"hh changes sales --after 1"}},
    {"hh sql", {R"(hh sql "select product, sum(price) from sales group by all")"}},
    {"hh sql-url", {"hh sql-url"}},
    {"hh spark-conf", {"hh spark-conf > spark.conf"}},
    {"hh console", {"hh console --no-browser"}},

    {"hh ls", {"hh ls"}},
    {"hh describe", {"hh describe sales"}},
    {"hh parts", {"hh parts sales --json"}},
    {"hh history", {"hh history sales"}},
    {"hh meta get", {"hh meta get sales --column price"}},
    {"hh meta set", {R"(hh meta set sales --description "One row a sale" --tags retail,daily)"}},
    {"hh search", {"hh search retail price"}},

    {"hh delete", {R"(hh delete sales --where "day < '2024-06-02'")"}},
    {"hh alter", {"hh alter sales --add discount=float64 --retention 30d"}},
    {"hh rename", {"hh rename sales purchases"}},
    {"hh rollback", {"hh rollback sales 1"}},
    {"hh compact", {"hh compact sales --sort-by day"}},
    {"hh drop", {"hh drop sales"}},
    {"hh undrop", {"hh undrop sales"}},
    {"hh reshard", {"hh reshard sales --shard-by customer,day --buckets 4"}},
    {"hh vacuum", {"hh vacuum sales --retain 12h --dry-run"}},

    {"hh topic create", {"hh topic create clicks --schema user=int64,page=string,at=timestamptz"}},
    {"hh topic ls", {"hh topic ls"}},
    {"hh topic schema", {"hh topic schema clicks"}},
    {"hh topic config", {"hh topic config clicks --json > kafka.json"}},
    {"hh topic share", {"hh topic share clicks finance"}},
    {"hh topic unshare", {"hh topic unshare clicks finance"}},
    {"hh topic drop", {"hh topic drop clicks"}},
    {"hh ingest create", {"hh ingest create web --topic clicks --table clicks --shard-by user"}},
    {"hh ingest ls", {"hh ingest ls"}},
    {"hh ingest pause", {"hh ingest pause web"}},
    {"hh ingest resume", {"hh ingest resume web"}},
    {"hh ingest drop", {"hh ingest drop web"}},

    {"hh files put", {"hh files put report.py Resources/"}},
    {"hh files get", {"hh files get Resources/report.py copy.py"}},
    {"hh files ls", {"hh files ls Resources"}},
    {"hh files rm", {"hh files rm Logs --recursive"}},
    {"hh job create",
     {R"(hh job create report --file Resources/report.py --schedule "30 2 * * *")"}},
    {"hh job run", {"hh job run report --wait -- 2024-07"}},
    {"hh job ls", {"hh job ls"}},
    {"hh job history", {"hh job history report"}},
    {"hh job logs", {"hh job logs report --follow"}},
    {"hh job stop", {"hh job stop report"}},
    {"hh job drop", {"hh job drop report"}},
    {"hh notebook start", {"hh notebook start"}},
    {"hh notebook stop", {"hh notebook stop"}},

    {"hh login", {"hh login analyst > session.token"}},
    {"hh logout", {"HH_TOKEN=$(cat session.token) hh logout"}},
    {"hh user password", {"hh user password analyst"}},
    {"hh user totp", {"hh user totp off analyst"}},
    {"hh whoami", {"hh whoami"}},
    {"hh user add", {"hh user add analyst --expires 90d > analyst.token"}},
    {"hh user ls", {"hh user ls"}},
    {"hh user set", {"hh user set analyst --admin on"}},
    {"hh user remove", {"hh user remove analyst"}},
    {"hh token create", {"hh token create --label nightly --expires 30d > nightly.token"}},
    {"hh token ls", {"hh token ls --user analyst"}},
    {"hh token rotate", {"hh token rotate > new.token"}},
    {"hh token revoke", {"hh token revoke 3f9a0c5e7b21d846"}},
    {"hh project create", {"hh project create finance --owner analyst"}},
    {"hh project ls", {"hh project ls"}},
    {"hh project show", {"hh project show finance"}},
    {"hh project remove", {"hh project remove finance"}},
    {"hh project quota", {"hh project quota finance 500GiB --cpu 200h"}},
    {"hh project add-member", {"hh project add-member default analyst --role scientist"}},
    {"hh project remove-member", {"hh project remove-member default analyst"}},
    {"hh share", {"hh share sales finance"}},
    {"hh unshare", {"hh unshare sales finance"}},
    {"hh audit", {"hh audit --limit 20"}},

    {"hh backup", {"hh backup backups/cluster"}},
    {"hh restore", {"hh restore backups/cluster"}},
    {"hh peer add", {"hh peer add partner https://partner:7421"}},
    {"hh peer ls", {"hh peer ls"}},
    {"hh peer import", {"hh peer import partner default.weather"}},
    {"hh peer remove", {"hh peer remove partner"}},
    {"hh export", {"hh export sales backups/sales"}},
    {"hh import", {"hh import restored backups/sales"}},
    {"hh replicate", {"hh replicate --to https://standby:7421 --to-token-file standby.token"}},
    {"hh promote", {"hh promote sales"}},
    {"hh demote", {"hh demote sales"}},
    {"hh sources", {"hh sources default"}},
    {"hh events", {"hh events --after 1 --limit 10"}},

    {"hh completion", {"source <(hh completion bash)"}},
};

}  // namespace

std::string examples_of(const CLI::App& command) {
  std::string text;
  if (const auto own = examples.find(full_name(command)); own != examples.end()) {
    for (const auto line : own->second) text += fmt::format("  {}\n", line);
  } else {
    for (const auto* member : command.get_subcommands({})) text += examples_of(*member);
  }
  return text;
}

}  // namespace hh::cli
