#include "runtime/net/kafka/handle.hpp"

#include <spdlog/spdlog.h>

#include <array>

#include "runtime/base/error.hpp"

namespace hh::kafka {
namespace {

Code code_of(rd_kafka_resp_err_t code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS:
    case RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE:
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
    case RD_KAFKA_RESP_ERR_SECURITY_DISABLED:
    // The node's login is refused, and not its user's, so this is not `forbidden`.
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
      return Code::conflict;
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_INVALID_PARTITIONS:
    case RD_KAFKA_RESP_ERR_INVALID_CONFIG:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR__INVALID_ARG:
      return Code::invalid;
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
      return Code::corrupt;
    default:
      return Code::unavailable;
  }
}

void log_line(const rd_kafka_t* /*client*/, int /*level*/, const char* kind, const char* text) {
  spdlog::debug("Kafka {}: {}", kind, text);
}

}  // namespace

Handle::Handle(rd_kafka_type_t type, const Settings& settings)
    : brokers_(settings.at("bootstrap.servers")) {
  Owned<rd_kafka_conf_t> config(rd_kafka_conf_new(), rd_kafka_conf_destroy);
  Settings all = settings;
  all.insert({{"client.id", "hungry-hippos"},
              {"allow.auto.create.topics", "false"},
              {"enable.metrics.push", "false"},
              {"socket.keepalive.enable", "true"},
              {"reconnect.backoff.max.ms", "1000"}});
  std::array<char, 512> reason{};
  for (const auto& [name, value] : all) {
    if (rd_kafka_conf_set(config.get(), name.c_str(), value.c_str(), reason.data(),
                          reason.size()) != RD_KAFKA_CONF_OK)
      fail(Code::invalid, "a setting for Kafka is wrong: {}", reason.data());
  }
  rd_kafka_conf_set_opaque(config.get(), this);
  rd_kafka_conf_set_error_cb(config.get(), note_trouble);
  rd_kafka_conf_set_log_cb(config.get(), log_line);
  client_.reset(rd_kafka_new(type, config.get(), reason.data(), reason.size()));
  if (!client_) fail(Code::invalid, "the settings for Kafka are wrong: {}", reason.data());
  std::ignore = config.release();  // The client has it now.
}

void Handle::note_trouble(rd_kafka_t* /*client*/, int code, const char* reason, void* self) {
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) return;  // It only sums up the others.
  Handle& handle = *static_cast<Handle*>(self);
  const std::lock_guard lock(handle.mutex_);
  handle.last_trouble_ = reason;
}

void Handle::check(rd_kafka_resp_err_t code, const char* detail) {
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  serve_callbacks();
  const std::lock_guard lock(mutex_);
  const bool has_detail = detail != nullptr && *detail != '\0';
  std::string cause = has_detail ? detail : rd_kafka_err2str(code);
  if (code == RD_KAFKA_RESP_ERR__TIMED_OUT && !last_trouble_.empty()) cause = last_trouble_;
  fail(code_of(code), "Kafka at {}: {}", brokers_, cause);
}

void Handle::check(const rd_kafka_error_t* error) {
  if (error != nullptr) check(rd_kafka_error_code(error), rd_kafka_error_string(error));
}

}  // namespace hh::kafka
