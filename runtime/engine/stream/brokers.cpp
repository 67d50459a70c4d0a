#include "runtime/engine/stream/brokers.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "runtime/model/table/table_name.hpp"
#include "runtime/net/wire/credentials.hpp"

namespace hh {

kafka::TopicState TopicLink::describe() const {
  if (auto state = admin->describe({name}).front()) return std::move(*state);
  fail(Code::not_found, "Kafka at {} has no topic {}", settings.at("bootstrap.servers"),
       in_quotes(name));
}

const Topic& topic_of(const Directory& directory, const std::string& project,
                      const Ingest& ingest) {
  const TableName name = TableName::parse(ingest.topic);
  if (same_name(name.project, project)) return directory.project(project).topic(name.table);
  if (const Project* owner = directory.projects.find(name.project)) {
    const auto topic = owner->topics.find(name.table);
    if (topic != owner->topics.end() && topic->second.shared_with.contains(project))
      return topic->second;
  }
  fail(Code::forbidden, "no topic {} is shared with project {}; `hh topic share` shares one",
       in_quotes(ingest.topic), in_quotes(project));
}

Brokers::Brokers(kafka::Library& library, std::string settings_file, std::string cluster_secret)
    : library_(library),
      settings_file_(std::move(settings_file)),
      cluster_secret_(std::move(cluster_secret)) {}

bool Brokers::has_own() const { return std::filesystem::exists(settings_file_); }

kafka::Settings Brokers::own_settings() const {
  if (!has_own()) {
    fail(Code::conflict,
         "the cluster has no Kafka brokers{}; `hh up --kafka` starts one, and the nodes' "
         "kafka-file names others",
         settings_file_.empty() ? "" : ", since there is no " + settings_file_);
  }
  // The parser's own message would quote the file, which has a password.
  const auto settings = nlohmann::json::parse(std::ifstream(settings_file_), nullptr, false);
  if (!settings.contains("bootstrap.servers") ||
      !std::ranges::all_of(settings, &nlohmann::json::is_string)) {
    fail(Code::conflict,
         "{} must be readable, and a JSON object of texts that has bootstrap.servers",
         settings_file_);
  }
  return settings;
}

std::shared_ptr<kafka::Admin> Brokers::own() {
  const kafka::Settings settings = own_settings();
  const std::lock_guard lock(mutex_);
  if (settings != connected_with_) {
    own_ = library_.admin(settings);
    connected_with_ = settings;
  }
  return own_;
}

TopicLink Brokers::link(const Directory& directory, const std::string& project,
                        const Ingest& ingest) {
  if (ingest.brokers.empty())
    return {own_settings(), own(), topic_of(directory, project, ingest).broker_name};
  // Never with the cluster's own login, which these brokers could keep.
  kafka::Settings settings;
  try {
    if (!ingest.settings.empty())
      settings = nlohmann::json::parse(decrypt(cluster_secret_, ingest.settings));
  } catch (const Error& error) {
    throw error.within("the ingest's --settings");
  }
  settings["bootstrap.servers"] = ingest.brokers;
  return {settings, library_.admin(settings), ingest.topic};
}

std::shared_ptr<kafka::Consumer> Brokers::consumer(const TopicLink& topic, Offsets from) const {
  return library_.consumer(topic.settings, topic.name, std::move(from));
}

std::string Brokers::password_for(std::string_view token_digest) const {
  return broker_password(cluster_secret_, token_digest);
}

std::string Brokers::stored_form(const kafka::Settings& settings) const {
  static const std::set<std::string_view> allowed{
      "client.id",        "sasl.mechanism",      "sasl.mechanisms",
      "sasl.password",    "sasl.username",       "security.protocol",
      "ssl.ca.pem",       "ssl.certificate.pem", "ssl.endpoint.identification.algorithm",
      "ssl.key.password", "ssl.key.pem"};
  kafka::Settings kept = settings;
  // So that what `hh topic config` prints on another cluster can be given as it is.
  for (const char* unused : {"bootstrap.servers", "group.id", "topic"}) kept.erase(unused);
  for (const auto& [name, value] : kept) {
    if (allowed.contains(name)) continue;
    fail(Code::invalid, "an ingest does not take the setting {}; it takes {}", in_quotes(name),
         fmt::join(allowed, ", "));
  }
  return kept.empty() ? "" : encrypt(cluster_secret_, nlohmann::json(kept).dump());
}

}  // namespace hh
