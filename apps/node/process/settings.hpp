#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "actors/settings.hpp"
#include "runtime/net/http/tls_context.hpp"

namespace hh {

struct SqlSettings {
  std::string listen;
  std::string advertise;
  std::size_t connections = 128;
  std::size_t queries = 4;
  std::size_t memory = 2 * gib;
  std::size_t spill = 16 * gib;
  std::size_t cache = 4 * gib;
  std::uint32_t timeout_s = 300;
};

struct JobSettings {
  std::size_t at_once = 0;
  std::size_t memory = 4 * gib;
  std::size_t disk = 16 * gib;
  std::string network = "cluster";
  std::vector<std::string> reach;
  std::string spark_master;
  std::string tools_dir;
  std::uint32_t notebook_idle_s = 1800;
};

// hh-actor-node's flags, which are also its config file's keys. settings.cpp explains each.
struct NodeSettings {
  std::string config_file;
  std::string name;
  std::string data_dir;
  std::string zookeeper;
  std::string zookeeper_root = "/hungry-hippos";
  std::uint32_t session_timeout_ms = 10000;
  std::string listen = "127.0.0.1:7420";
  std::string advertise;
  std::string http_listen = "127.0.0.1:7421";
  std::string http_advertise;
  std::string secret_file;
  std::string admin_token_file;
  tls::Files tls;
  bool allow_plaintext = false;
  std::string kafka_file;
  std::string sign_in_file;
  std::string console_dir;
  double weight = 1;
  std::string zone;
  std::size_t threads = 0;
  std::string log_level = "info";
  ActorSettings actors;
  SqlSettings sql;
  JobSettings jobs;

  bool found = false;
  bool recover = false;
  std::vector<std::string> without;
};

// The settings; or, after printing help or what is wrong, the exit status.
std::variant<NodeSettings, int> parse_settings(int argc, char** argv);

}  // namespace hh
