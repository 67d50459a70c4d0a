// The replies about users, projects and metadata, laid out for people.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace hh::cli {

std::string caller_report(const nlohmann::json& user);
std::string users_report(const nlohmann::json& users);
std::string tokens_report(const nlohmann::json& tokens);
std::string projects_report(const nlohmann::json& projects);
std::string project_report(const nlohmann::json& project);
std::string sources_report(const nlohmann::json& sources);
std::string audit_report(const nlohmann::json& log);
std::string metadata_report(const nlohmann::json& subject);  // A table's, or one column's.
std::string peers_report(const nlohmann::json& peers);
std::string peer_search_report(const nlohmann::json& hits);
std::string search_report(const nlohmann::json& tables);

}  // namespace hh::cli
