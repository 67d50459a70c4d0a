// The first steps of hh-actor-node, whether it serves or recovers.
#pragma once

#include <functional>
#include <string>

#include "apps/node/process/settings.hpp"
#include "runtime/meta/catalog/data_folder.hpp"
#include "runtime/net/http/socket.hpp"
#include "runtime/net/zookeeper/coordination.hpp"

namespace hh {

constexpr std::chrono::seconds zookeeper_patience{30};

std::string read_secret(const std::string& path);
DataFolder make_data_folder(const std::string& path);
http::Fd lock_data_folder(const DataFolder& folder);
std::unique_ptr<Coordination> connect_zookeeper(const NodeSettings& settings,
                                                const std::string& cluster_secret, Clock& clock);

// Runs `step` until it no longer fails with `unavailable`, for up to zookeeper_patience. `pause` is
// called between tries, and ends them by returning true; this then returns false.
bool persist(const Job& step, const std::function<bool()>& pause);

// Sends the process's log to stderr, as one JSON object a line.
void log_as_json(const std::string& node, const std::string& level);

}  // namespace hh
