#pragma once

#include <string>
#include <string_view>

#include "runtime/base/message.hpp"
#include "schema/wire.capnp.h"

namespace hh {

// What one node shows another. It is good for `target` alone, so a stranger who has taken a dead
// node's port learns nothing that opens the others.
std::string node_credential(std::string_view cluster_secret, NodeId target);

std::string zookeeper_password(std::string_view cluster_secret);
// Of the Kafka login that goes with a token.
std::string broker_password(std::string_view cluster_secret, std::string_view token_digest);

// For secrets that the cluster has to store, and to use later. decrypt() throws `conflict` if the
// cluster's secret has changed since.
std::string encrypt(std::string_view cluster_secret, std::string_view text);
std::string decrypt(std::string_view cluster_secret, std::string_view encrypted);

// Takes the same time wherever the two differ.
bool same_secret(std::string_view a, std::string_view b);

// The first request of a connection to `target`, from a node and from a user.
Message<wire::Hello> node_greeting(std::string_view cluster_secret, NodeId target);
Message<wire::Hello> user_greeting(const std::string& token, NodeId target,
                                   const std::string& project = "");

}  // namespace hh
