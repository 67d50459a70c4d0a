#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace hh::cli {

std::string cpu_time_text(double seconds);
std::string files_report(const nlohmann::json& files);
std::string jobs_report(const nlohmann::json& jobs);
std::string runs_report(const nlohmann::json& runs);

}  // namespace hh::cli
