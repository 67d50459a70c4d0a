// The files through which clients find the cluster that `hh up` runs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "hippos/options.hpp"

namespace hh {

ClusterAddress address_without_token();  // As from the environment, for signing in.

// Empty if the variable is not set.
std::string environment_variable(const char* name);

// Of a list with commas. `source` names it in errors.
std::vector<std::string> urls_in(std::string_view list, std::string_view source);

// HH_HOME, else hungry-hippos in the XDG data folder. Absolute.
std::filesystem::path local_home();

// Nothing if the file does not exist.
std::optional<std::string> read_home_file(const std::filesystem::path& path);

// Empty if no cluster has been started there.
std::vector<std::string> local_urls(const std::filesystem::path& home);
std::string local_token(const std::filesystem::path& home);
inline std::filesystem::path local_ca_file(const std::filesystem::path& home) {
  return home / "tls/ca.pem";
}

}  // namespace hh
