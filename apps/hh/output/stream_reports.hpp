// Topics and ingests, laid out for people.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace hh::cli {

std::string topics_report(const nlohmann::json& topics);
std::string topic_schema_report(const nlohmann::json& topic);
std::string topic_config_report(const nlohmann::json& settings);  // As kcat -F reads them.
std::string ingests_report(const nlohmann::json& ingests);

}  // namespace hh::cli
