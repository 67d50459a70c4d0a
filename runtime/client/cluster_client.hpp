#pragma once

#include <atomic>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "hippos/options.hpp"
#include "runtime/net/http/call.hpp"

namespace hh {

// The JSON routes of docs/reference/http-api.md. Starts with the node that last answered, and moves
// on from nodes that are down, frozen or unable to serve. Thread-safe.
class ClusterClient {
 public:
  explicit ClusterClient(ClusterAddress address, http::Patience patience = {});

  nlohmann::json get(const std::string& path);
  // For requests that are safe to repeat, such as planning a read.
  nlohmann::json post(const std::string& path, const nlohmann::json& body);
  std::string download(const std::string& path, const nlohmann::json& body,
                       std::uint64_t most_bytes);
  nlohmann::json upload(const std::string& path,
                        std::string bytes);  // Only for a client of one node.
  // Sent to one node only: repeated after a lost reply, they could undo something newer.
  nlohmann::json change(const std::string& path, const nlohmann::json& body);
  nlohmann::json put(const std::string& path, const nlohmann::json& body);
  nlohmann::json put_bytes(const std::string& path, std::string bytes);
  nlohmann::json remove(const std::string& path);

  // For a reply of any size, which `take` gets in pieces.
  void stream(const std::string& path, const std::function<void(std::string_view)>& take);

  // "/v1/projects/project", with the address's project or else `default`.
  std::string project_path() const;
  // "/v1/tables/project.table", with the address's project if `table` names none.
  std::string table_path(std::string_view table) const;
  const ClusterAddress& address() const { return address_; }
  const http::Credentials& credentials() const { return credentials_; }
  const std::string& current_url() const { return address_.urls[current_]; }

 private:
  std::string ask_any(const http::Outgoing& request, std::uint64_t most_bytes);
  nlohmann::json ask_any(const http::Outgoing& request);
  nlohmann::json ask_one(const http::Outgoing& request);

  ClusterAddress address_;
  http::Credentials credentials_;
  http::Patience patience_;
  std::atomic<std::size_t> current_ = 0;
};

}  // namespace hh
