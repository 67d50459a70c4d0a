#include "apps/hh/local/local_cluster.hpp"

#include <CLI/CLI.hpp>
#include <random>
#include <regex>
#include <thread>

#include "apps/hh/local/zookeeper_server.hpp"
#include "apps/hh/output/console.hpp"
#include "runtime/base/bytes.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/client/cluster_client.hpp"
#include "runtime/client/local_home.hpp"

namespace hh::cli {
namespace {

namespace fs = std::filesystem;

fs::path node_program() {
  const auto folder = fs::read_symlink("/proc/self/exe").parent_path();
  for (const auto& place : {folder, folder.parent_path() / "node"}) {
    if (fs::exists(place / "hh-actor-node")) return place / "hh-actor-node";
  }
  fail(Code::not_found, "hh-actor-node is not in {}; build or install it there", folder.string());
}

std::uniform_int_distribution<int> port_range() {
  const std::string text = environment_variable("HH_PORTS");
  // Below Linux's ephemeral range: an outgoing connection could take one of those while its node is
  // stopped.
  if (text.empty()) return std::uniform_int_distribution(10'000, 32'767);
  std::smatch ends;
  if (!std::regex_match(text, ends, std::regex(R"(([1-9]\d{0,4})-(\d{1,5}))")) ||
      std::stoi(ends[1]) > std::stoi(ends[2]) || std::stoi(ends[2]) > UINT16_MAX)
    fail(Code::invalid, "HH_PORTS is {}, not a range such as 20000-20099", in_quotes(text));
  return std::uniform_int_distribution(std::stoi(ends[1]), std::stoi(ends[2]));
}

// Holds the ports that it hands out, so that none is handed out twice.
class PortReservations {
 public:
  bool reserve(std::uint16_t port) {
    try {
      if (port != 0) held_.push_back(http::listen_on(on_loopback(port)));
      return port != 0;
    } catch (const Error&) {
      return false;
    }
  }

  std::uint16_t reserve_any() {
    auto range = port_range();
    for (int attempt = 0; attempt < 1000; ++attempt) {
      const auto port = static_cast<std::uint16_t>(range(random_));
      if (reserve(port)) return port;
    }
    fail(Code::busy, "too few ports from {} to {} are free; set HH_PORTS to another range",
         range.min(), range.max());
  }

 private:
  std::random_device random_;
  std::vector<http::Fd> held_;
};

// `watched` are the daemons whose end would make the wait hopeless.
void await_ready(const Daemon& daemon, std::span<const Daemon> watched,
                 const std::function<bool()>& ready) {
  constexpr std::chrono::seconds patience(45);
  const http::Deadline deadline(patience);
  while (!ready()) {
    for (const auto& other : watched) {
      if (!other.pid()) other.fail_with_log("ended while starting");
    }
    if (deadline.passed()) {
      daemon.fail_with_log(fmt::format("is not ready after {} s (`hh down` and `hh up` restart it)",
                                       patience.count()));
    }
    std::this_thread::sleep_for(http::Millis(25));
  }
}

std::string zone_line(const std::string& zone) { return fmt::format("zone = \"{}\"\n", zone); }

// With a record of its own, or after Ctrl-C the next `up` would take it for the node.
Daemon founder_in(const Daemon& node) {
  return {node.name(), node.folder(), "founding.log", "founding"};
}

}  // namespace

Daemon node_daemon(const fs::path& home, const std::string& name) {
  return {name, home / name, "node.log"};
}

LocalCluster::LocalCluster(const fs::path& home)
    : home_(fs::canonical(home)), lock_(lock_home(home_)), layout_(LocalLayout::load(home_)) {
  forget_removed_nodes();
}

bool LocalCluster::forget_removed_nodes() {
  const auto removed = [&](const LocalNode& node) {
    return fs::exists(home_ / node.name / "data/removed");
  };
  if (std::erase_if(layout_.nodes, removed) == 0) return false;
  layout_.save(home_);
  return true;
}

std::size_t LocalCluster::up(std::optional<std::size_t> node_count,
                             std::optional<std::size_t> zones, bool tls, bool kafka) {
  if (tls && !layout_.tls) {
    if (zookeeper().pid())
      fail(Code::conflict, "the cluster in {} runs without TLS; run `hh down` first",
           home_.string());
    make_local_certificates(home_);
    layout_.tls = true;
  }
  if (layout_.nodes.empty()) {
    add_first_nodes(node_count.value_or(default_nodes), zones);
  } else if (zones && *zones != nodes_by_zone().size()) {
    fail(Code::conflict,
         "the cluster in {} has {}; leave out --zones, or set `zone` in each node's node.toml",
         home_.string(), counted(nodes_by_zone().size(), "zone"));
  } else if (node_count && *node_count != layout_.nodes.size()) {
    fail(Code::conflict, "the cluster in {} has {}; leave out --nodes, or set another HH_HOME",
         home_.string(), counted(layout_.nodes.size(), "node"));
  }
  // Without cluster.json, nothing says where running processes listen.
  if (layout_.zookeeper_port == 0) down();
  if (kafka) kafka_.install();
  return start_all_but({});
}

void LocalCluster::add_first_nodes(std::size_t count, std::optional<std::size_t> zones) {
  if (zones > count)
    fail(Code::invalid, "{} zones need as many nodes; add --nodes {}", *zones, *zones);
  for (std::size_t i = 0; i < count; ++i) {
    layout_.nodes.push_back({fmt::format("node{}", i + 1)});
    if (!zones) continue;
    const fs::path config = home_ / layout_.nodes.back().name / "node.toml";
    fs::create_directories(config.parent_path());
    write_home_file(config, read_home_file(config).value_or("") +
                                zone_line(fmt::format("zone{}", i % *zones + 1)));
  }
}

std::map<std::string, std::size_t> LocalCluster::nodes_by_zone() const {
  std::map<std::string, std::size_t> counts;
  for (const LocalNode& node : layout_.nodes) {
    std::istringstream config(read_home_file(home_ / node.name / "node.toml").value_or(""));
    for (const CLI::ConfigItem& item : CLI::ConfigTOML().from_config(config)) {
      if (item.name == "zone" && !item.inputs.empty()) ++counts[item.inputs.front()];
    }
  }
  return counts;
}

bool LocalCluster::has_data(const LocalNode& node) const {
  return fs::exists(home_ / node.name / "data/identity");
}

std::size_t LocalCluster::start_all_but(const std::vector<std::string>& names) {
  std::vector<std::string> flags;
  flags.reserve(names.size());
  for (const std::string& name : names) flags.push_back("--without=" + name);
  while (true) {
    std::vector<std::size_t> all;
    for (std::size_t i = 0; i < layout_.nodes.size(); ++i) {
      if (std::ranges::count(names, layout_.nodes[i].name) == 0) all.push_back(i);
    }
    try {
      // The broker takes seconds, so it starts first and is awaited last.
      settle_ports(all);
      if (kafka_.is_wanted() && !kafka_.daemon.pid()) kafka_.start(layout_);
      const std::size_t started = start(all, flags);
      if (kafka_.is_wanted())
        await_ready(kafka_.daemon, {&kafka_.daemon, 1}, [&] { return kafka_.serves(layout_); });
      return started;
    } catch (const Error&) {
      // A node that was removed while it was down learns of that only when it starts.
      if (!forget_removed_nodes()) throw;
    }
  }
}

std::size_t LocalCluster::down() {
  const auto stopped = stop_daemons(all_nodes());  // They sign off in ZooKeeper.
  std::vector<Daemon> others{zookeeper(), kafka_.daemon};
  for (const Daemon& node : all_nodes()) others.push_back(founder_in(node));
  stop_daemons(others);
  return stopped;
}

void LocalCluster::require_running() const {
  if (!zookeeper().pid() || layout_.zookeeper_port == 0) {
    fail(Code::unavailable, "the cluster in {} is not running; start it with `hh up`",
         home_.string());
  }
}

std::size_t LocalCluster::start_node(const std::string& name) {
  const auto index = index_of(name);
  require_running();
  return start({index});
}

std::string LocalCluster::add_node(std::optional<double> weight) {
  require_running();
  if (layout_.nodes.size() >= max_nodes)
    fail(Code::invalid, "a local cluster has at most {} nodes", max_nodes);
  std::string name;
  for (std::size_t number = 1; name.empty() || fs::exists(home_ / name); ++number)
    name = fmt::format("node{}", number);
  fs::create_directories(home_ / name);
  std::string config = weight ? fmt::format("weight = {}\n", *weight) : "";
  if (const auto zones = nodes_by_zone(); !zones.empty())
    config += zone_line(
        std::ranges::min_element(zones, {}, [](const auto& zone) { return zone.second; })->first);
  write_home_file(home_ / name / "node.toml", config);
  layout_.nodes.push_back({name});
  start({layout_.nodes.size() - 1});
  return name;
}

std::size_t LocalCluster::stop_node(const std::string& name) {
  return stop_daemons({all_nodes()[index_of(name)]});
}

std::size_t LocalCluster::index_of(const std::string& name) const {
  std::string names;
  for (std::size_t i = 0; i < layout_.nodes.size(); ++i) {
    if (layout_.nodes[i].name == name) return i;
    names += (i == 0 ? "" : ", ") + layout_.nodes[i].name;
  }
  fail(Code::not_found, "{} has no node {}; {}", home_.string(), in_quotes(name),
       names.empty() ? "start a cluster with `hh up`" : "its nodes are " + names);
}

std::vector<Daemon> LocalCluster::all_nodes() const {
  std::vector<Daemon> daemons;
  daemons.reserve(layout_.nodes.size());
  for (const auto& node : layout_.nodes) daemons.push_back(node_daemon(home_, node.name));
  return daemons;
}

Daemon LocalCluster::zookeeper() const {
  return {"ZooKeeper", home_ / "zookeeper", "zookeeper.log"};
}

// What is about to start keeps its ports if they are still free.
void LocalCluster::settle_ports(const std::vector<std::size_t>& nodes) {
  PortReservations reservations;
  std::vector<std::uint16_t*> taken;
  if (!zookeeper().pid() && !reservations.reserve(layout_.zookeeper_port)) {
    stop_daemons(all_nodes());  // They know only the old port.
    taken.push_back(&layout_.zookeeper_port);
  }
  if (kafka_.is_wanted() && !kafka_.daemon.pid()) {
    for (auto* port : {&layout_.kafka_port, &layout_.kafka_controller_port}) {
      if (!reservations.reserve(*port)) taken.push_back(port);
    }
  }
  for (const auto index : nodes) {
    auto& node = layout_.nodes[index];
    if (node_daemon(home_, node.name).pid()) continue;
    for (auto* port : {&node.port, &node.http_port, &node.sql_port}) {
      if (!reservations.reserve(*port)) taken.push_back(port);
    }
  }
  for (auto* port : taken) *port = reservations.reserve_any();
  layout_.save(home_);
}

void LocalCluster::start_keeper() {
  auto keeper = zookeeper();
  fs::create_directories(keeper.folder());
  if (!keeper.pid()) start_zookeeper(keeper, layout_.zookeeper_port);
  await_ready(keeper, {&keeper, 1}, [&] { return zookeeper_serves(layout_.zookeeper_port); });
}

void LocalCluster::recover(const std::vector<std::string>& without) {
  std::vector<std::string> flags{"--recover"};
  for (const auto& name : without) index_of(name);
  std::vector<std::size_t> witnesses;
  for (std::size_t i = 0; i < layout_.nodes.size(); ++i) {
    const LocalNode& node = layout_.nodes[i];
    if (has_data(node) && std::ranges::count(without, node.name) == 0) {
      witnesses.push_back(i);
    } else {
      flags.push_back("--without=" + node.name);
    }
  }
  if (witnesses.empty())
    fail(Code::not_found, "no node in {} has data to recover from", home_.string());

  down();
  settle_ports(witnesses);
  start_keeper();
  // A round can end before every node has had its turn, and the next node then begins another.
  constexpr int goes_on = 3;
  for (std::size_t turn = 1;; ++turn) {
    const LocalNode& node = layout_.nodes[witnesses[(turn - 1) % witnesses.size()]];
    Daemon daemon = node_daemon(home_, node.name);
    const int status = daemon.run(node_command(node, flags));
    if (status == 0 && turn >= witnesses.size()) break;
    if ((status != 0 && status != goes_on) || turn == 3 * witnesses.size())
      daemon.fail_with_log("cannot finish the recovery");
  }
  start_all_but(without);
}

std::vector<std::string> LocalCluster::node_command(const LocalNode& node,
                                                    const std::vector<std::string>& flags) const {
  std::vector<std::string> command{node_program(), "--config",
                                   write_node_config(home_, node, layout_.zookeeper_port)};
  // These are not in the file, which people reuse for a node of their own.
  command.push_back("--sql-listen=" + on_loopback(node.sql_port).text());
  command.push_back("--kafka-file=" + kafka_.client_file().string());
  if (!has_node_setting(command.at(2), "jobs")) command.emplace_back("--jobs=4");
  command.insert(command.end(), flags.begin(), flags.end());
  return command;
}

std::size_t LocalCluster::start(const std::vector<std::size_t>& nodes,
                                const std::vector<std::string>& flags) {
  node_program();  // Or it throws, before anything has been started.
  const bool is_new =
      std::ranges::none_of(layout_.nodes, std::bind_front(&LocalCluster::has_data, this));
  make_missing_secrets(home_);
  settle_ports(nodes);
  start_keeper();

  std::size_t started = 0;
  std::vector<Daemon> daemons;
  for (const auto index : nodes) {
    const auto& node = layout_.nodes[index];
    auto& daemon = daemons.emplace_back(node_daemon(home_, node.name));
    if (daemon.pid()) continue;
    fs::create_directories(daemon.folder() / "data");
    if (Daemon founder = founder_in(daemon);
        is_new && started == 0 && founder.run(node_command(node, {"--found"})) != 0)
      founder.fail_with_log("cannot found the cluster");
    daemon.start(node_command(node, flags));
    ++started;
  }
  // First each by itself, so that a timeout names the node at fault.
  for (const bool together : {false, true}) {
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const auto with = together ? nodes : std::vector{nodes[i]};
      await_ready(daemons[i], daemons, [&] { return has_joined(layout_.nodes[nodes[i]], with); });
    }
  }
  return started;
}

// Whether `node` answers, and sees the nodes `with` as up.
bool LocalCluster::has_joined(const LocalNode& node, const std::vector<std::size_t>& with) const {
  nlohmann::json cluster;
  try {
    cluster = ClusterClient({{layout_.url_of(node)}, local_token(home_), "", local_ca_file(home_)},
                            {.silence = http::Millis(5000)})
                  .get("/v1/cluster");
  } catch (const Error& error) {
    if (error.code() != Code::unauthenticated) return false;
    throw error.within(node.name +
                       " refuses the token in HH_HOME; remove that file, and `hh down` and `hh up` "
                       "make a new one");
  }
  return std::ranges::all_of(with, [&](std::size_t index) {
    return std::ranges::any_of(cluster.at("nodes"), [&](const nlohmann::json& member) {
      return member.at("name") == layout_.nodes[index].name && member.at("state") != "down";
    });
  });
}

}  // namespace hh::cli
