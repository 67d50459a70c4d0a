#include "apps/node/process/json_log.hpp"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "runtime/base/log.hpp"
#include "runtime/model/types/times.hpp"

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

void log_as_json(const std::string& node, const std::string& level) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("node"));
  spdlog::set_formatter(std::make_unique<JsonFormatter>(node));
  spdlog::set_level(spdlog::level::from_str(level));
  // A log on a full disk is no reason to write more to it.
  spdlog::set_error_handler([](const std::string&) {});
}

}  // namespace hh
