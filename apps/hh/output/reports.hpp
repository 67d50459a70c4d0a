// The replies of docs/reference/http-api.md, laid out for people.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace hh::cli {

std::string field_text(const nlohmann::json& object, const char* name);  // "-" for null.

// In quotes if it has spaces or characters by which it could pass for another name.
std::string name_text(const nlohmann::json& object, const char* field);
std::string source_line(const nlohmann::json& source);  // Of replication.
std::string status_report(const nlohmann::json& status);
std::string fsck_report(const nlohmann::json& report);
std::string tables_report(const nlohmann::json& tables);
std::string table_report(const nlohmann::json& table);
std::string parts_report(const nlohmann::json& parts);
std::string history_report(const nlohmann::json& versions);
std::string vacuum_report(const nlohmann::json& result, bool dry_run);
std::string leftovers_report(const nlohmann::json& result);  // Of a vacuum; with no last line end.

void print_json(const nlohmann::json& json);

}  // namespace hh::cli
