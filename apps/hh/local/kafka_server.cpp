#include "apps/hh/local/kafka_server.hpp"

#include <nlohmann/json.hpp>

#include "apps/hh/local/java.hpp"
#include "runtime/base/error.hpp"
#include "runtime/client/local_home.hpp"
#include "runtime/net/http/connection.hpp"

namespace hh::cli {
namespace {

// Only the nodes' own login, `hippos`, may do anything until they grant more. With one broker, a
// record that is not synced could be lost, and its offset used again. Paths are relative because
// Java's properties would need most others escaped.
constexpr const char* broker_config =
    R"(# hh writes this file at each start, and adds own.properties to it.
process.roles=broker,controller
node.id=1
log.dirs=./data
controller.quorum.voters=1@127.0.0.1:{controller}
listeners=CLIENTS://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}
controller.listener.names=CONTROLLER
inter.broker.listener.name=CLIENTS
listener.security.protocol.map=CLIENTS:{protocol},CONTROLLER:SASL_PLAINTEXT
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
sasl.mechanism.inter.broker.protocol=PLAIN
sasl.mechanism.controller.protocol=PLAIN
listener.name.controller.sasl.enabled.mechanisms=PLAIN
listener.name.controller.plain.sasl.jaas.config={own_login}
listener.name.clients.plain.sasl.jaas.config={own_login}
listener.name.clients.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:hippos
auto.create.topics.enable=false
log.flush.interval.messages=1
offsets.topic.replication.factor=1
offsets.topic.num.partitions=4
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=4
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
group.initial.rebalance.delay.ms=0
log.cleaner.dedupe.buffer.size=16777216
)";

constexpr const char* broker_tls_config = R"(ssl.keystore.type=PEM
ssl.keystore.location=./identity.pem
ssl.truststore.type=PEM
ssl.truststore.location=../tls/ca.pem
)";

std::vector<std::string> java_command(const std::string& class_path,
                                      std::initializer_list<std::string> rest) {
  std::vector<std::string> command{find_java(),
                                   "-Xmx512m",
                                   "-XX:+UseSerialGC",
                                   "-XX:TieredStopAtLevel=1",
                                   "-XX:-UsePerfData",
                                   "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
                                   "-Dorg.slf4j.simpleLogger.showDateTime=true",
                                   "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd HH:mm:ss",
                                   "-cp",
                                   class_path};
  command.insert(command.end(), rest);
  return command;
}

}  // namespace

KafkaServer::KafkaServer(const std::filesystem::path& home)
    : daemon("Kafka", home / "kafka", "kafka.log") {}

void KafkaServer::install() {
  install_jars("kafka");
  std::filesystem::create_directories(daemon.folder());
  if (!is_wanted()) write_home_file(daemon.folder() / "password", new_secret());
}

bool KafkaServer::is_wanted() const {
  return std::filesystem::exists(daemon.folder() / "password");
}

std::string KafkaServer::password() const {
  return read_home_file(daemon.folder() / "password").value();
}

std::filesystem::path KafkaServer::client_file() const { return daemon.folder() / "client.json"; }

void KafkaServer::write_settings(const LocalLayout& layout) const {
  const std::filesystem::path& folder = daemon.folder();
  const char* protocol = layout.tls ? "SASL_SSL" : "SASL_PLAINTEXT";
  const std::string own_login =
      fmt::format(R"(org.apache.kafka.common.security.plain.PlainLoginModule required )"
                  R"(username="hippos" password="{0}" user_hippos="{0}";)",
                  password());
  std::string config =
      fmt::format(broker_config, fmt::arg("port", layout.kafka_port),
                  fmt::arg("controller", layout.kafka_controller_port),
                  fmt::arg("protocol", protocol), fmt::arg("own_login", own_login));
  nlohmann::json client{{"bootstrap.servers", on_loopback(layout.kafka_port).text()},
                        {"security.protocol", protocol},
                        {"sasl.mechanism", "PLAIN"},
                        {"sasl.username", "hippos"},
                        {"sasl.password", password()}};
  if (layout.tls) {
    const std::filesystem::path ca = local_ca_file(folder.parent_path());
    const auto text_of = [&](const char* name) {
      return read_home_file(ca.parent_path() / name).value_or("");
    };
    write_home_file(folder / "identity.pem", text_of("127.0.0.1.key") + text_of("127.0.0.1.pem"));
    config += broker_tls_config;
    client["ssl.ca.pem"] = text_of("ca.pem");
  }
  write_home_file(folder / "server.properties",
                  config + read_home_file(folder / "own.properties").value_or(""));
  write_home_file(client_file(), client.dump(2) + "\n");
}

void KafkaServer::start(const LocalLayout& layout) {
  const std::string class_path = install_jars("kafka");
  write_settings(layout);
  if (!std::filesystem::exists(daemon.folder() / "data/meta.properties")) {
    constexpr std::size_t id_letters = 21;  // With the last, 16 bytes in Base64.
    const std::string id = new_secret().substr(0, id_letters) + 'A';
    Daemon formatter(daemon.name(), daemon.folder(), "kafka.log", "formatting");
    if (formatter.run(java_command(class_path, {"kafka.tools.StorageTool", "format", "--cluster-id",
                                                id, "--config", "./server.properties"}),
                      {java_locale}) != 0)
      formatter.fail_with_log("cannot make its data folder");
  }
  daemon.start(java_command(class_path, {"kafka.Kafka", "./server.properties"}), {java_locale});
}

// It opens this port last.
bool KafkaServer::serves(const LocalLayout& layout) const {
  try {
    http::dial(on_loopback(layout.kafka_port), http::Millis(1000));
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace hh::cli
