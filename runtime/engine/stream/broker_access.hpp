// Makes the cluster's brokers enforce its permissions.
//
// A token gets a login at the brokers when it first asks for one. The directory says what each
// login may do, and the brokers' lists are brought into line with it. Nothing else is stored, so a
// step that was cut short is made up for by the next.
#pragma once

#include "runtime/engine/stream/brokers.hpp"
#include "runtime/meta/catalog/node.hpp"

namespace hh {

std::string broker_topic_name(std::string_view project, std::string_view topic);

// Before a topic is made or adopted. Fails if the brokers enforce no permissions.
Future<> close_to_strangers(const Node& node, Brokers& brokers, std::string topic);

struct AccessUpdate {
  std::uint64_t revision = 0;               // Of the directory that the brokers now go by.
  std::int64_t next_expiry_ms = INT64_MAX;  // Of a token that has a login.
};

// Any nodes may run it at the same time.
Future<AccessUpdate> update_broker_access(const Node& node, Brokers& brokers);

// Makes the token's login, and gives a client's settings for it. An update must follow.
Future<kafka::Settings> issue_login(const Node& node, Brokers& brokers, Bearer bearer);

}  // namespace hh
