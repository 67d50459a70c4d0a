#include "apps/node/process/startup.hpp"

#include <fcntl.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <nlohmann/json.hpp>

#include <filesystem>
#include <fstream>
#include <thread>

#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"
#include "runtime/model/types/times.hpp"
#include "runtime/net/wire/credentials.hpp"

namespace hh {
namespace {

class JsonFormatter final : public spdlog::formatter {
 public:
  explicit JsonFormatter(std::string node) : node_(std::move(node)) {}

  void format(const spdlog::details::log_msg& entry, spdlog::memory_buf_t& out) override {
    const auto ms =
        std::chrono::duration_cast<std::chrono::milliseconds>(entry.time.time_since_epoch())
            .count();
    nlohmann::ordered_json line{
        {"time", format_time(ms)},
        {"level", fmt::to_string(spdlog::level::to_string_view(entry.level))},
        {"node", node_},
        {"message", fmt::to_string(entry.payload)}};
    if (const LogFields* fields = fields_being_logged()) {
      for (const LogField& field : *fields) {
        std::visit([&](const auto& value) { line[field.name] = value; }, field.value);
      }
    }
    out.append(line.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + "\n");
  }

  std::unique_ptr<formatter> clone() const override {
    return std::make_unique<JsonFormatter>(node_);
  }

 private:
  std::string node_;
};

}  // namespace

std::string read_secret(const std::string& path) {
  constexpr std::size_t min_secret_bytes = 16;
  std::ifstream file(path);
  if (!file) fail_errno("cannot read " + path);
  std::string secret;
  file >> secret;
  if (secret.size() < min_secret_bytes) {
    fail(Code::invalid,
         "{} must start with at least {} characters and no space; `openssl rand -hex "
         "32` makes a good secret",
         path, min_secret_bytes);
  }
  return secret;
}

DataFolder make_data_folder(const std::string& path) {
  if (!is_utf8(path)) fail(Code::invalid, "data-dir {} is not UTF-8", in_quotes(path));
  posix_disk()->make_folders(path);
  return {std::filesystem::canonical(path)};
}

http::Fd lock_data_folder(const DataFolder& folder) {
  const std::string path = folder.root + "/lock";
  http::Fd lock(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock) fail_errno("cannot open " + path);
  // Long enough to outlast a tool that only looks whether the lock is held.
  for (int tries = 1; ::flock(lock.get(), LOCK_EX | LOCK_NB) != 0; ++tries) {
    if (errno != EWOULDBLOCK) fail_errno("cannot lock " + path);
    if (tries == 20) {
      fail(Code::conflict, "another process is using the data folder {}; each node needs its own",
           folder.root);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return lock;
}

std::unique_ptr<Coordination> connect_zookeeper(const NodeSettings& settings,
                                                const std::string& cluster_secret, Clock& clock) {
  return connect_zookeeper(
      {settings.zookeeper, settings.zookeeper_root, zookeeper_password(cluster_secret),
       Duration(settings.session_timeout_ms)},
      clock);
}

bool persist(const Job& step, const std::function<bool()>& pause) {
  const Instant deadline = std::chrono::steady_clock::now() + zookeeper_patience;
  while (true) {
    try {
      step();
      return true;
    } catch (const Error& error) {
      if (error.code() != Code::unavailable || std::chrono::steady_clock::now() > deadline) throw;
      if (pause()) return false;
    }
  }
}

void log_as_json(const std::string& node, const std::string& level) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("node"));
  spdlog::set_formatter(std::make_unique<JsonFormatter>(node));
  spdlog::set_level(spdlog::level::from_str(level));
  // A log on a full disk is no reason to write more to it.
  spdlog::set_error_handler([](const std::string&) {});
}

}  // namespace hh
