#include "runtime/engine/stream/broker_access.hpp"

#include <algorithm>
#include <fstream>
#include <ranges>
#include <sstream>

#include "runtime/base/checksum.hpp"
#include "runtime/meta/catalog/permissions.hpp"
#include "runtime/meta/catalog/zookeeper_layout.hpp"

namespace hh {
namespace {

using kafka::Permit;

constexpr std::size_t login_digest_digits = 24;
constexpr int most_access_rounds = 100;
constexpr Duration access_round_pause{20};

// A login without rights that is never removed. At its start, a Kafka broker replays the changes to
// its logins in the order of a Java HashMap. If the first is a removal, it forgets them all
// (ScramDelta.apply in Kafka 4.4). This name has the hash 0 in Java, so it comes first.
constexpr const char* anchor_login = "hh.anchor.abrklitr";

// Kafka's names have only these characters and dots. The hash keeps two names apart, and the two
// dashes before it keep them from any that needs none.
std::string fit_for_kafka(std::string_view name) {
  const auto is_odd = [](unsigned char c) { return std::isalnum(c) == 0 && c != '_' && c != '-'; };
  if (std::ranges::none_of(name, is_odd) && name.find("--") == name.npos) return std::string(name);
  std::string plain(name.substr(0, 64));
  std::ranges::replace_if(plain, is_odd, '-');
  return plain + "--" + sha256_hex(name).substr(0, 16);
}

// Of the names of the user's consumer groups and transactions.
std::string own_names_of(const Rights& user) { return "hh." + fit_for_kafka(user.user()) + '.'; }

// Clusters may share their brokers.
Future<std::string> login_prefix(const Node& node) {
  const auto cluster = co_await node.catalog.cluster();
  if (!cluster) fail_records_gone();
  co_return fmt::format("hh.{}.", cluster->id.hex().substr(0, 12));
}

// For a login that no one has. Some brokers open a topic to all while it has no permit.
Permit placeholder_for(const std::string& topic, const std::string& prefix) {
  return {prefix + "nobody", Permit::To::read_topic, topic};
}

void add_permits(const Rights& user, const std::string& login, std::set<Permit>& permits) {
  permits.insert({login, Permit::To::use_groups, own_names_of(user)});
  permits.insert({login, Permit::To::use_transactions, own_names_of(user)});
  for (const Project& project : user.directory().projects.values()) {
    for (const Topic& topic : project.topics | std::views::values) {
      if (user.reads_topic(project, topic))
        permits.insert({login, Permit::To::read_topic, topic.broker_name});
      if (user.role_in(project.name) == ProjectRole::OWNER)
        permits.insert({login, Permit::To::write_topic, topic.broker_name});
    }
  }
}

std::vector<Permit> only_in(const std::set<Permit>& these, const std::set<Permit>& those) {
  std::vector<Permit> rest;
  std::ranges::set_difference(these, those, std::back_inserter(rest));
  return rest;
}

// Nothing if it had to change something. A broker takes a moment to go by a change.
std::optional<AccessUpdate> bring_into_line(kafka::Admin& admin, const std::string& prefix,
                                            const DirectoryRef& directory, std::int64_t now_ms) {
  AccessUpdate update{directory->revision};
  const std::set<Permit> present = admin.permits(prefix);
  std::set<Permit> wanted;
  for (const Project& project : directory->projects.values()) {
    for (const Topic& topic : project.topics | std::views::values)
      wanted.insert(placeholder_for(topic.broker_name, prefix));
  }
  std::set<std::string, std::less<>> ended;  // By the start of their tokens' digests.
  for (const std::string& login : admin.logins(prefix)) ended.insert(login.substr(prefix.size()));
  for (const Token& token : directory->tokens.values()) {
    const auto digits = ended.find(std::string_view(token.digest).substr(0, login_digest_digits));
    if (digits == ended.end() || token.has_expired(now_ms)) continue;
    if (token.expires_ms != 0)
      update.next_expiry_ms = std::min(update.next_expiry_ms, token.expires_ms);
    add_permits(Rights(directory, {token.digest}, now_ms), prefix + *digits, wanted);
    ended.erase(digits);
  }
  if (wanted == present && ended.empty()) return update;
  admin.revoke(only_in(present, wanted));
  for (const std::string& digits : ended) admin.set_login(prefix + digits, std::nullopt);
  admin.grant(only_in(wanted, present));
  return std::nullopt;
}

// Only what any client needs, and none of the nodes' own login.
kafka::Settings for_clients(const kafka::Settings& own) {
  const auto protocol = own.find("security.protocol");
  const bool secure = protocol != own.end() && fold_case(protocol->second).ends_with("ssl");
  kafka::Settings settings{{"bootstrap.servers", own.at("bootstrap.servers")},
                           {"security.protocol", secure ? "SASL_SSL" : "SASL_PLAINTEXT"},
                           {"sasl.mechanism", "SCRAM-SHA-512"}};
  if (own.contains("ssl.ca.pem")) settings["ssl.ca.pem"] = own.at("ssl.ca.pem");
  if (own.contains("ssl.ca.location")) {
    std::ostringstream text;
    if (text << std::ifstream(own.at("ssl.ca.location")).rdbuf())
      settings["ssl.ca.pem"] = text.str();
  }
  return settings;
}

}  // namespace

std::string broker_topic_name(std::string_view project, std::string_view topic) {
  return fmt::format("{}.{}", fit_for_kafka(project), topic);
}

Future<> close_to_strangers(const Node& node, Brokers& brokers, std::string topic) {
  const std::string prefix = co_await login_prefix(node);
  const std::vector permits{placeholder_for(topic, prefix)};
  co_await brokers.run([&] { brokers.own()->grant(permits); });
}

// It ends only on a round that changed nothing. So a node that went by an older directory undoes
// its own work.
Future<AccessUpdate> update_broker_access(const Node& node, Brokers& brokers) {
  const std::string prefix = co_await login_prefix(node);
  for (int round = 0; round < most_access_rounds; ++round) {
    const DirectoryRef directory = co_await read_directory(node);
    const auto update = co_await brokers.run(
        [&] { return bring_into_line(*brokers.own(), prefix, directory, node.time->now_ms()); });
    if (update) co_return *update;
    co_await node.env.clock.sleep(access_round_pause);
  }
  fail(Code::unavailable, "Kafka's brokers do not keep the permissions that they are given");
}

Future<kafka::Settings> issue_login(const Node& node, Brokers& brokers, Bearer bearer) {
  const std::string prefix = co_await login_prefix(node);
  const std::string login = prefix + bearer.token_digest.substr(0, login_digest_digits);
  kafka::Settings settings{{"sasl.username", login},
                           {"sasl.password", brokers.password_for(bearer.token_digest)},
                           {"group.id", own_names_of(last_known_rights(node, bearer)) + "default"}};
  co_await brokers.run([&] {
    brokers.own()->set_login(anchor_login, brokers.password_for(anchor_login));
    brokers.own()->set_login(login, settings.at("sasl.password"));
    settings.merge(for_clients(brokers.own_settings()));
  });
  for (int round = 0; round < most_access_rounds; ++round) {
    if (const auto known = co_await brokers.run([&] { return brokers.own()->logins(login); });
        !known.empty())
      co_return settings;
    co_await node.env.clock.sleep(access_round_pause);
  }
  fail(Code::unavailable, "Kafka's brokers do not keep the login that they are given");
}

}  // namespace hh
