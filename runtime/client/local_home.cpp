#include "runtime/client/local_home.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "hippos/options.hpp"
#include "runtime/base/bytes.hpp"
#include "runtime/base/error.hpp"
#include "runtime/net/http/socket.hpp"

namespace hh {
namespace {

std::string without_blanks(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(blanks) - first + 1));
}

// The local cluster's CA if that is one of its URLs, else nothing.
std::string ca_file_if_local(const std::string& url) {
  if (!url.starts_with("https://")) return {};
  try {
    const auto home = local_home();
    if (std::ranges::count(local_urls(home), url) > 0) return local_ca_file(home);
  } catch (const Error&) {
    // Reaching another cluster must not depend on HH_HOME.
  }
  return {};
}

}  // namespace

std::vector<std::string> urls_in(std::string_view list, std::string_view source) {
  std::vector<std::string> urls;
  while (!list.empty()) {
    const auto item = list.substr(0, list.find(','));
    list.remove_prefix(std::min(item.size() + 1, list.size()));
    const auto url = without_blanks(item);
    try {
      if (!url.empty()) urls.push_back(http::Endpoint::parse_url(url).url());
    } catch (const Error& error) {
      throw error.within(source);
    }
  }
  if (urls.empty())
    fail(Code::invalid, "{} names no node; write http://HOST:PORT, or leave it out", source);
  return urls;
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::filesystem::path local_home() {
  if (const auto home = environment_variable("HH_HOME"); !home.empty()) {
    return std::filesystem::absolute(home);
  }
  std::filesystem::path data = environment_variable("XDG_DATA_HOME");
  if (!data.is_absolute()) {
    const auto user_home = environment_variable("HOME");
    if (user_home.empty())
      fail(Code::invalid, "HOME is not set; set HH_HOME to a cluster's folder");
    data = std::filesystem::absolute(user_home) / ".local/share";
  }
  return data / "hungry-hippos";
}

std::optional<std::string> read_home_file(const std::filesystem::path& path) {
  const http::Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno == ENOENT) return std::nullopt;
  if (!file) fail_errno("cannot read " + path.string());
  std::string text;
  std::array<char, 4 * kib> piece{};
  while (text.size() <= mib) {
    const auto size = read(file.get(), piece.data(), piece.size());
    if (size < 0) fail_errno("cannot read " + path.string());
    if (size == 0) return text;
    text.append(piece.data(), static_cast<std::size_t>(size));
  }
  fail(Code::corrupt, "{} is over the limit of 1 MiB", path.string());
}

std::vector<std::string> local_urls(const std::filesystem::path& home) {
  const auto path = home / "cluster.json";
  const auto text = read_home_file(path);
  if (!text) return {};
  try {
    return nlohmann::json::parse(*text).at("urls").get<std::vector<std::string>>();
  } catch (const nlohmann::json::exception& error) {
    fail(Code::corrupt, "{} is damaged ({}); remove it and run `hh up`", path.string(),
         error.what());
  }
}

std::string local_token(const std::filesystem::path& home) {
  const auto path = home / "token";
  if (const auto text = read_home_file(path)) return without_blanks(*text);
  fail(Code::unauthenticated, "{} is missing; set HH_TOKEN, or run `hh up`", path.string());
}

ClusterAddress address_without_token() {
  const std::string list = environment_variable("HH_URL");
  ClusterAddress address;
  address.urls = list.empty() ? ClusterAddress::from_environment().urls : urls_in(list, "HH_URL");
  address.ca_file = environment_variable("HH_CA_FILE");
  if (address.ca_file.empty() && !address.urls.empty())
    address.ca_file = ca_file_if_local(address.urls.front());
  return address;
}

ClusterAddress ClusterAddress::from_environment() {
  ClusterAddress address;
  address.token = without_blanks(environment_variable("HH_TOKEN"));
  address.project = environment_variable("HH_PROJECT");
  address.ca_file = environment_variable("HH_CA_FILE");
  if (const auto list = environment_variable("HH_URL"); !list.empty())
    address.urls = urls_in(list, "HH_URL");
  if (!address.urls.empty() && !address.token.empty()) {
    if (address.ca_file.empty()) address.ca_file = ca_file_if_local(address.urls.front());
    return address;
  }

  const auto home = local_home();
  const auto local = local_urls(home);
  for (const auto& url : address.urls) {
    // The local token is an administrator's, so no other server may see it.
    if (std::ranges::find(local, url) == local.end()) {
      fail(Code::unauthenticated, "{} in HH_URL is not a node of the local cluster; set HH_TOKEN",
           url);
    }
  }
  if (local.empty()) {
    fail(Code::unavailable, "there is no cluster in {}; start one with `hh up`, or set HH_URL",
         home.string());
  }
  if (address.urls.empty()) address.urls = local;
  if (address.token.empty()) address.token = local_token(home);
  if (address.ca_file.empty()) address.ca_file = ca_file_if_local(address.urls.front());
  return address;
}

}  // namespace hh
