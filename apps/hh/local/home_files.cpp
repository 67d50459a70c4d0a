#include "apps/hh/local/home_files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <array>
#include <sstream>
#include <thread>

#include "apps/hh/output/console.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/ids.hpp"
#include "runtime/base/text.hpp"
#include "runtime/client/local_home.hpp"
#include "runtime/net/http/certificates.hpp"
#include "runtime/net/http/connection.hpp"

namespace hh::cli {
namespace {

namespace fs = std::filesystem;

std::string node_name(std::size_t index) { return fmt::format("node{}", index + 1); }

std::string key_in(const std::string& line) {
  std::string key;
  std::istringstream(line.substr(0, line.find('='))) >> key;
  return key;
}

// CLI11's TOML has no escapes and cuts a line at any #. A node runs in its folder, so a relative
// path serves where the absolute one cannot be written.
std::string config_path(const fs::path& path, const fs::path& node_folder) {
  const bool writable = path.string().find_first_of("#\"'`\\\r\n") == std::string::npos;
  return writable ? path : path.lexically_relative(node_folder);
}

}  // namespace

LocalLayout LocalLayout::load(const fs::path& home) {
  LocalLayout layout{.tls = fs::exists(local_ca_file(home))};
  const auto path = home / "cluster.json";
  const auto text = read_home_file(path);
  if (!text) {
    while (fs::exists(home / node_name(layout.nodes.size()) / "node.toml")) {
      layout.nodes.push_back({node_name(layout.nodes.size())});
    }
    return layout;
  }
  try {
    const auto json = nlohmann::json::parse(*text);
    json.at("zookeeper_port").get_to(layout.zookeeper_port);
    layout.kafka_port = json.value("kafka_port", std::uint16_t{});
    layout.kafka_controller_port = json.value("kafka_controller_port", std::uint16_t{});
    for (const auto& node : json.at("nodes")) {
      layout.nodes.push_back({node.at("name"), node.at("port"), node.at("http_port"),
                              node.value("sql_port", std::uint16_t{})});
    }
  } catch (const nlohmann::json::exception& error) {
    fail(Code::corrupt, "{} is damaged ({}); remove it and run `hh up`", path.string(),
         error.what());
  }
  return layout;
}

void LocalLayout::save(const fs::path& home) const {
  nlohmann::json json{{"zookeeper_port", zookeeper_port}};
  if (kafka_port != 0)
    json.update({{"kafka_port", kafka_port}, {"kafka_controller_port", kafka_controller_port}});
  for (const auto& node : nodes) {
    json["urls"].push_back(url_of(node));
    json["nodes"].push_back({{"name", node.name},
                             {"port", node.port},
                             {"http_port", node.http_port},
                             {"sql_port", node.sql_port}});
  }
  write_home_file(home / "cluster.json", json.dump(2) + "\n");
}

void write_home_file(const fs::path& path, std::string_view text) {
  if (read_home_file(path) == text) return;
  const auto fresh = path.string() + ".new";
  unlink(fresh.c_str());
  const http::Fd file(open(fresh.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) fail_errno("cannot write " + path.string());
  write_fully(file.get(), text, path.string());
  if (fsync(file.get()) != 0 || rename(fresh.c_str(), path.c_str()) != 0) {
    fail_errno("cannot write " + path.string());
  }
}

http::Fd lock_home(const fs::path& home) {
  const auto path = home / "lock";
  http::Fd lock(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock) fail_errno("cannot use " + home.string() + " as HH_HOME");
  const http::Deadline deadline(std::chrono::minutes(2));
  for (bool told = false; flock(lock.get(), LOCK_EX | LOCK_NB) != 0; told = true) {
    if (errno != EWOULDBLOCK) fail_errno("cannot lock " + path.string());
    if (deadline.passed()) fail(Code::busy, "another hh still holds {}; end it", path.string());
    if (!told) print_note("waiting for another hh that is starting or stopping this cluster");
    std::this_thread::sleep_for(http::Millis(50));
  }
  return lock;
}

std::string new_secret() {
  std::array<std::uint64_t, 4> bits{};
  if (getentropy(bits.data(), sizeof bits) != 0) fail_errno("cannot make a secret");
  return id_to_hex(bits[0], bits[1]) + id_to_hex(bits[2], bits[3]);
}

void make_missing_secrets(const fs::path& home) {
  for (const std::string_view name : {"secret", "token"}) {
    if (fs::exists(home / name)) continue;
    // By its prefix, nodes keep a misplaced token out of their logs.
    write_home_file(home / name, (name == "token" ? "hh_" : "") + new_secret() + "\n");
  }
}

void make_local_certificates(const fs::path& home) {
  constexpr int days = 7000;  // Nothing would renew it.
  issue_certificate(local_ca_file(home).parent_path(), {"127.0.0.1"}, days);
}

bool has_node_setting(const fs::path& config, std::string_view key) {
  std::istringstream lines(read_home_file(config).value_or(""));
  for (std::string line; std::getline(lines, line);) {
    if (key_in(line) == key) return true;
  }
  return false;
}

fs::path write_node_config(const fs::path& home, const LocalNode& node,
                           std::uint16_t zookeeper_port) {
  const auto folder = home / node.name;
  std::vector<std::pair<std::string, std::string>> managed{
      {"name", node.name},
      {"data-dir", config_path(folder / "data", folder)},
      {"zookeeper", on_loopback(zookeeper_port).text()},
      {"listen", on_loopback(node.port).text()},
      {"http-listen", on_loopback(node.http_port).text()},
      {"secret-file", config_path(home / "secret", folder)},
      {"admin-token-file", config_path(home / "token", folder)}};
  if (const fs::path ca = local_ca_file(home); fs::exists(ca)) {
    managed.insert(managed.end(),
                   {{"tls-ca-file", config_path(ca, folder)},
                    {"tls-cert-file", config_path(ca.parent_path() / "127.0.0.1.pem", folder)},
                    {"tls-key-file", config_path(ca.parent_path() / "127.0.0.1.key", folder)}});
  }
  const std::string banner = "# hh sets these keys at each start. Lines that you add below stay.";

  std::string text = banner + "\n";
  for (const auto& [key, value] : managed) text += fmt::format("{} = \"{}\"\n", key, value);
  auto path = folder / "node.toml";
  std::istringstream old(read_home_file(path).value_or(""));
  for (std::string line; std::getline(old, line);) {
    const std::string key = key_in(line);
    const bool ours = std::ranges::any_of(managed, [&](auto& pair) { return pair.first == key; });
    if (!ours && line != banner) text += line + "\n";
  }
  write_home_file(path, text);
  return path;
}

std::vector<std::filesystem::path> issue_certificate(const std::filesystem::path& folder,
                                                     const std::vector<std::string>& hosts,
                                                     int days) {
  namespace fs = std::filesystem;
  if (fold_case(hosts.at(0)) == "ca")
    fail(Code::invalid, "a node's first name cannot be 'ca', which names the CA's files");
  const auto certificate = read_home_file(folder / "ca.pem");
  const auto key = read_home_file(folder / "ca.key");
  if (certificate.has_value() != key.has_value()) {
    fail(Code::invalid,
         "{} has only one of ca.pem and ca.key; bring the other back, or use an empty folder for a "
         "new CA",
         folder.string());
  }
  const tls::Issued authority =
      certificate && key ? tls::Issued{*certificate, *key} : tls::make_authority();
  // This has checked that the names are hosts', so they are safe as files' names.
  const tls::Issued node = tls::make_certificate(authority, hosts, days);

  fs::create_directories(folder);
  std::vector<fs::path> written;
  const auto write = [&](const std::string& name, const tls::Issued& issued) {
    write_home_file(written.emplace_back(folder / (name + ".key")), issued.key);
    write_home_file(written.emplace_back(folder / (name + ".pem")), issued.certificate);
    fs::permissions(written.back(), fs::perms::group_read | fs::perms::others_read,
                    fs::perm_options::add);
  };
  if (!key) write("ca", authority);
  write(hosts.front(), node);
  return written;
}

}  // namespace hh::cli
