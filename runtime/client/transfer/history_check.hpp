// A source that has been restored from a backup gives its event numbers to other commits. Going on
// would then overwrite or drop what only the replicas still have, so each round first asks the
// source whether what they hold is in its history.
#pragma once

#include <nlohmann/json.hpp>

#include "runtime/client/cluster_client.hpp"

namespace hh {

// `route` is the project's, and the states are its replies on the two clusters. Throws `conflict`
// unless it is safe to go on. Gives the transaction of the destination's mark if the source has
// lost that commit, and otherwise null.
nlohmann::json check_same_history(ClusterClient& source, const std::string& route,
                                  const nlohmann::json& at_source,
                                  const nlohmann::json& at_destination);

// Whether the source has been restored to before one of its own earlier states.
bool has_lost(ClusterClient& source, const std::string& route, const nlohmann::json& state);

}  // namespace hh
