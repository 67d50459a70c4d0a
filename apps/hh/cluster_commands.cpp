#include <charconv>
#include <thread>

#include "apps/hh/commands.hpp"
#include "apps/hh/flags.hpp"
#include "apps/hh/local/home_files.hpp"
#include "apps/hh/local/local_cluster.hpp"
#include "apps/hh/output/console.hpp"
#include "apps/hh/output/reports.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/client/cluster_client.hpp"
#include "runtime/client/local_home.hpp"
#include "runtime/net/http/error_body.hpp"
#include "runtime/net/http/percent.hpp"

namespace hh::cli {
namespace {

namespace fs = std::filesystem;

struct ClusterFlags {
  std::optional<std::size_t> nodes;
  std::optional<std::size_t> zones;
  std::optional<std::chrono::seconds> wait;
  std::string node;
  std::vector<std::string> without;
  std::optional<double> weight;
  bool repair = false;
  bool tls = false;
  bool kafka = false;
  bool json = false;
};

void report_change(const ClusterFlags& flags, const nlohmann::json& json, const std::string& text) {
  flags.json ? print_json(json) : print_result(printable(text) + "\n");
}

void run_up(const ClusterFlags& flags) {
  const auto home = local_home();
  if (!fs::exists(home)) {
    fs::create_directories(home);
    fs::permissions(home, fs::perms::owner_all);
  }
  LocalCluster cluster(home);
  const auto started = cluster.up(flags.nodes, flags.zones, flags.tls, flags.kafka);
  const auto urls = local_urls(home);
  report_change(flags, {{"home", home.string()}, {"started", started}, {"urls", urls}},
                fmt::format("{} up in {} ({} started now)", counted(urls.size(), "node"),
                            home.string(), started));
  if (!environment_variable("HH_URL").empty()) {
    print_note("HH_URL is set, so other commands go where it points; unset it to use this cluster");
  }
}

void run_down(const ClusterFlags& flags) {
  const auto home = local_home();
  const auto stopped = fs::exists(home / "lock") ? LocalCluster(home).down() : 0;
  report_change(flags, {{"home", home.string()}, {"stopped", stopped}},
                stopped == 0 ? "no node was running in " + home.string()
                             : fmt::format("stopped {}; the data stays in {}",
                                           counted(stopped, "node"), home.string()));
}

LocalCluster existing_cluster() {
  const auto home = local_home();
  if (fs::exists(home / "lock")) return LocalCluster(home);
  fail(Code::not_found, "there is no cluster in {}; start one with `hh up`", home.string());
}

void run_node_start(const ClusterFlags& flags) {
  const auto started = existing_cluster().start_node(flags.node);
  report_change(flags, {{"name", flags.node}, {"started", started}},
                started > 0 ? "started " + flags.node : flags.node + " was already running");
}

void run_node_stop(const ClusterFlags& flags) {
  const auto stopped = existing_cluster().stop_node(flags.node);
  report_change(flags, {{"name", flags.node}, {"stopped", stopped}},
                stopped > 0 ? "stopped " + flags.node : flags.node + " was not running");
}

void report_move(const ClusterFlags& flags, const std::string& name, std::string_view verb,
                 const nlohmann::json& status) {
  const auto& repair = status.at("repair");
  report_change(
      flags, {{"name", name}, {"repair", repair}},
      fmt::format(
          "{} {}. {} will move; the least possible is {}. `hh status --wait SECS` waits for that",
          name, verb, format_size(repair.at("bytes_left")),
          format_size(repair.at("least_bytes_left"))));
}

void run_node_add(const ClusterFlags& flags) {
  if (!environment_variable("HH_URL").empty()) {
    fail(Code::invalid,
         "HH_URL is set, and this adds only to the local cluster; to grow another, start "
         "hh-actor-node with its settings");
  }
  const auto name = existing_cluster().add_node(flags.weight);
  report_move(flags, name, "has joined",
              ClusterClient(ClusterAddress::from_environment()).get("/v1/status"));
}

void run_node_remove(const ClusterFlags& flags) {
  ClusterClient cluster(ClusterAddress::from_environment());
  report_move(flags, flags.node, "is leaving",
              cluster.remove("/v1/nodes/" + http::percent_encode(flags.node)));
}

void run_fsck(const ClusterFlags& flags) {
  ClusterClient cluster(ClusterAddress::from_environment(), {.silence = std::chrono::days(7)});
  const auto report = cluster.post("/v1/fsck", {{"repair", flags.repair}});
  flags.json ? print_json(report) : print_result(fsck_report(report));
  if (report.at("healthy").get<bool>()) return;
  fail(Code::corrupt, "{}",
       flags.repair
           ? "not everything could be repaired; start any nodes that are down, and run it again"
           : "the cluster is not whole; `hh fsck --repair` repairs it now");
}

void run_recover(const ClusterFlags& flags) {
  if (!environment_variable("HH_URL").empty()) {
    fail(Code::invalid,
         "HH_URL is set, and this recovers only the local cluster; for another, run `hh-actor-node "
         "--recover` on each of its machines");
  }
  existing_cluster().recover(flags.without);
  const auto tables = ClusterClient(ClusterAddress::from_environment()).get("/v1/tables");
  report_change(flags, {{"tables", tables}},
                fmt::format("ZooKeeper is rebuilt, with {}, and the cluster is up",
                            counted(tables.size(), "table")));
}

double parse_weight(FlagValue value) {
  double weight = 0;
  const char* last = value.text.data() + value.text.size();
  const bool whole = std::from_chars(value.text.data(), last, weight).ptr == last;
  if (!whole || !(weight >= 0.001 && weight <= 1000)) value.refuse("a number from 0.001 to 1000");
  return weight;
}

void add_local_pids(nlohmann::json& status, const ClusterAddress& address) {
  fs::path home;
  LocalLayout layout;
  try {
    home = local_home();
    layout = LocalLayout::load(home);
  } catch (const std::exception&) {
    return;  // A remote cluster's status must not depend on HH_HOME.
  }
  const auto url_of = [&](const LocalNode& node) { return layout.url_of(node); };
  if (std::ranges::count(layout.nodes, address.urls.front(), url_of) == 0) return;
  for (auto& node : status.at("nodes")) {
    const std::string name = node.at("name");
    if (std::ranges::count(layout.nodes, name, &LocalNode::name) == 0) continue;
    const auto pid = node_daemon(home, name).pid();
    node["pid"] = pid ? nlohmann::json(*pid) : nlohmann::json();
  }
}

void run_status(const ClusterFlags& flags) {
  const http::Deadline deadline(flags.wait.value_or(std::chrono::seconds(0)));
  ClusterClient cluster(ClusterAddress::from_environment());
  nlohmann::json status;
  while (true) {
    try {
      status = cluster.get("/v1/status");
      if (status.at("healthy").get<bool>() || deadline.passed()) break;
    } catch (const Error& error) {
      if (deadline.passed() || !http::worth_another_node(error.code())) throw;
    }
    std::this_thread::sleep_for(http::Millis(200));
  }
  add_local_pids(status, cluster.address());
  flags.json ? print_json(status) : print_result(status_report(status));
  if (flags.wait && !status.at("healthy").get<bool>()) {
    fail(Code::unavailable, "the cluster is not healthy after {} s", flags.wait->count());
  }
}

struct TlsFlags {
  std::string folder;
  std::vector<std::vector<std::string>> nodes;
  int days = 825;  // The most that Apple's systems accept.
  bool json = false;
};

void run_tls_init(const TlsFlags& flags) {
  std::vector<std::string> files;
  for (const auto& hosts : flags.nodes) {
    for (const auto& path : issue_certificate(flags.folder, hosts, flags.days)) {
      files.push_back(path);
      if (!flags.json) print_result("wrote " + printable(files.back()) + "\n");
    }
  }
  if (flags.json) print_json({{"files", files}});
  print_note(
      "note: each node needs ca.pem and its own two files, and clients ca.pem; keep ca.key off the "
      "nodes");
}

}  // namespace

void add_cluster_commands(CLI::App& app) {
  const auto flags = std::make_shared<ClusterFlags>();
  const auto add = [&](CLI::App& parent, const char* name, const char* help,
                       void (*action)(const ClusterFlags&)) -> CLI::App& {
    auto& command = *parent.add_subcommand(name, help);
    add_json_flag(command, flags->json);
    return *command.callback([flags, action] { action(*flags); });
  };

  auto& up = add(app, "up", "Start the local cluster, or whatever part of it is down", run_up);
  up.add_flag("--tls", flags->tls, "Make certificates, and use TLS from now on");
  up.add_flag("--kafka", flags->kafka, "Install a Kafka broker, and run it too from now on");
  add_value_flag(
      up, "--nodes", "N", "How many nodes a new cluster has (default: 4)",
      [flags](FlagValue value) { flags->nodes = value.number(1, LocalCluster::max_nodes); });
  add_value_flag(
      up, "--zones", "N", "How many zones a new cluster's nodes are spread over",
      [flags](FlagValue value) { flags->zones = value.number(1, LocalCluster::max_nodes); });
  add(app, "down", "Stop the local cluster; the data stays", run_down);
  add_value_flag(add(app, "status", "Show the nodes and the cluster's health", run_status),
                 "--wait", "SECS", "Wait until the cluster is healthy, else exit with 1",
                 [flags](FlagValue value) { flags->wait.emplace(value.number(0, 86'400)); });
  add(app, "fsck", "Verify every copy's checksums, and the number and places of copies", run_fsck)
      .add_flag("--repair", flags->repair, "Also mend what is wrong, now");
  add_value_flag(
      add(app, "recover", "Rebuild the local ZooKeeper's lost data from the nodes", run_recover),
      "--without", "a,b", "Nodes to leave out, and to leave stopped",
      [flags](FlagValue value) { flags->without = value.names(); });

  auto& node = *app.add_subcommand("node", "Add, remove, stop or start one node");
  node.require_subcommand(1);
  add_value_flag(
      add(node, "add", "Add a node to the local cluster; parts then move to it", run_node_add),
      "--weight", "W", "Its share of the data, relative to other nodes' (default: 1)",
      [flags](FlagValue value) { flags->weight = parse_weight(value); });
  for (auto* command :
       {&add(node, "remove", "Move a node's parts to the others, and then end it", run_node_remove),
        &add(node, "stop", "Stop a node; its data stays", run_node_stop),
        &add(node, "start", "Start a node and wait for it", run_node_start)}) {
    add_value_flag(*command, "NAME", "", "As `hh status` lists it", [flags](FlagValue value) {
      flags->node = value.text;
    })->required();
  }
}

void add_tls_command(CLI::App& app) {
  const auto flags = std::make_shared<TlsFlags>();
  auto& family = *app.add_subcommand("tls", "Make certificates")->require_subcommand(1);
  auto& command = *family.add_subcommand(
      "init", "Make a CA, unless DIR has one, and a certificate for each node");
  add_text_argument(command, "DIR", "Where the files go", flags->folder);
  add_list_argument(command, "HOST", "A node's name or address, or several with commas",
                    [flags](FlagValue value) { flags->nodes.push_back(value.names()); });
  add_value_flag(
      command, "--days", "N", "How long the nodes' certificates last (default: 825)",
      [flags](FlagValue value) { flags->days = static_cast<int>(value.number(1, 7000)); });
  add_json_flag(command, flags->json);
  command.callback([flags] { run_tls_init(*flags); });
}

}  // namespace hh::cli
