// What `hh up` writes in HH_HOME.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "runtime/net/http/socket.hpp"

namespace hh::cli {

inline http::Endpoint on_loopback(std::uint16_t port) { return {"127.0.0.1", port}; }

struct LocalNode {
  std::string name;
  std::uint16_t port = 0;
  std::uint16_t http_port = 0;
  std::uint16_t sql_port = 0;
};

// cluster.json. A port of 0 has not been chosen yet.
struct LocalLayout {
  std::uint16_t zookeeper_port = 0;
  std::uint16_t kafka_port = 0;
  std::uint16_t kafka_controller_port = 0;
  std::vector<LocalNode> nodes;
  bool tls = false;  // The folder has certificates.

  std::string url_of(const LocalNode& node) const {
    return http::Endpoint{"127.0.0.1", node.http_port, tls}.url();
  }
  static LocalLayout load(const std::filesystem::path& home);
  void save(const std::filesystem::path& home) const;
};

// Replaces the file atomically. Only its owner can read it.
void write_home_file(const std::filesystem::path& path, std::string_view text);

// Waits for any other `hh` that is starting or stopping this cluster. Closing releases the lock.
http::Fd lock_home(const std::filesystem::path& home);

std::string new_secret();
void make_missing_secrets(const std::filesystem::path& home);
void make_local_certificates(const std::filesystem::path& home);

// Sets the keys that `hh` manages, and keeps the file's other lines.
std::filesystem::path write_node_config(const std::filesystem::path& home, const LocalNode& node,
                                        std::uint16_t zookeeper_port);

// Writes HOST.pem and HOST.key there, named after the first host, and ca.pem and ca.key if the
// folder has neither. Gives the files that it wrote.
std::vector<std::filesystem::path> issue_certificate(const std::filesystem::path& folder,
                                                     const std::vector<std::string>& hosts,
                                                     int days);

bool has_node_setting(const std::filesystem::path& config, std::string_view key);

}  // namespace hh::cli
