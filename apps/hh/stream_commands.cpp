// Kafka topics, and ingests from them.
#include "apps/hh/commands.hpp"
#include "apps/hh/output/stream_reports.hpp"
#include "apps/hh/request_commands.hpp"
#include "runtime/base/text.hpp"

namespace hh::cli {
namespace {

using nlohmann::json;
using Command = RequestCommand;

constexpr const char* topic_help = "project.topic, or a topic in --project";
constexpr const char* ingest_help = "project.ingest, or an ingest in --project";

json as_columns(FlagValue value) {
  json columns = json::array();
  for (const auto& [name, type] : value.pairs())
    columns.push_back({{"name", name}, {"type", type}});
  return columns;
}

json as_character(FlagValue value) { return std::string(1, value.character()); }

json as_settings(FlagValue value) {
  json settings = json::parse(value.file_content(), nullptr, false);
  if (!settings.is_object()) value.refuse("a file with a JSON object of librdkafka's settings");
  return settings;
}

json create_topic(ClusterClient& cluster, Asked& asked) {
  const TableName name = asked.qualified(cluster);
  json& body = asked.body;
  body.update({{"name", name.table},
               {"columns", take_field(body, "schema")},
               {"retention_s", take_field(body, "retention")}});
  return cluster.change("/v1/projects/" + http::percent_encode(name.project) + "/topics", body);
}

json topic_schema(ClusterClient& cluster, Asked& asked) {
  const std::string path = asked.path(cluster, "topics");
  if (asked.body.empty()) return cluster.get(path);
  return cluster.put(path + "/schema", {{"columns", asked.body.at("COLUMNS")}});
}

std::string share_path(const ClusterClient& cluster, const Asked& asked) {
  return asked.path(cluster, "topics") + "/shares/" + http::percent_encode(asked.other);
}

void add_topic_commands(CLI::App& family) {
  Command(family, "create", "Make a topic", create_topic, Command::says("created topic {0}"))
      .name(topic_help)
      .value("--partitions", "N", "Records keep their order only within one (default: 4)",
             [](FlagValue value) { return value.number(0, INT32_MAX); })
      .value("--schema", "a=TYPE,...", "The records' fields", as_columns)
      .value("--retention", "DURATION", "How long records stay (default: as the brokers say)",
             seconds_in)
      .flag("--adopt", "For an administrator: take one that the brokers have already");
  const Command list(
      family, "ls", "List the topics that you can read",
      [](ClusterClient& cluster, Asked&) { return cluster.get("/v1/topics"); },
      Command::shows(topics_report));
  Command(family, "schema", "Show a topic's schema, or set it", topic_schema,
          Command::shows(topic_schema_report))
      .name(topic_help)
      .value("COLUMNS", "", "The new one, as a=TYPE,...", as_columns);
  Command(
      family, "config", "Print the settings with which a Kafka client reaches it as you",
      [](ClusterClient& cluster, Asked& asked) {
        return cluster.post(asked.path(cluster, "topics") + "/config", asked.body);
      },
      Command::shows(topic_config_report))
      .name(topic_help);
  Command(
      family, "share", "Let another project read a topic",
      [](ClusterClient& cluster, Asked& asked) {
        return cluster.put(share_path(cluster, asked), asked.body);
      },
      Command::says("topic {0} is shared with {1}"))
      .name(topic_help)
      .other("PROJECT", "The other project");
  Command(
      family, "unshare", "End a share, at once",
      [](ClusterClient& cluster, Asked& asked) {
        return cluster.remove(share_path(cluster, asked));
      },
      Command::says("topic {0} is not shared with {1} now"))
      .name(topic_help)
      .other("PROJECT", "The other project");
  Command(
      family, "drop", "Remove a topic and its records, for good",
      [](ClusterClient& cluster, Asked& asked) {
        return cluster.remove(asked.path(cluster, "topics"));
      },
      Command::says("dropped topic {0}"))
      .name(topic_help);
}

json create_ingest(ClusterClient& cluster, Asked& asked) {
  json& body = asked.body;
  const std::string path = cluster.table_path(take_field(body, "table").get<std::string>());
  body.update({{"name", asked.name}, {"interval_s", take_field(body, "interval")}});
  return cluster.change(path + "/ingests", body);
}

std::string one_ingest_report(const json& ingest) { return ingests_report(json::array({ingest})); }

void add_ingest_creation(CLI::App& family) {
  Command(family, "create", "Keep putting a topic's records into a table, each once", create_ingest,
          Command::shows(one_ingest_report))
      .name("Its name, in the table's project")
      .value("--topic", "TOPIC", "project.topic, or a topic of the table's project")
      .required()
      .value("--table", "TABLE", "If there is none, it is made from the topic's schema")
      .required()
      .value("--from", "earliest|latest", "Where to start (default: where the table is)")
      .value("--interval", "DURATION", "The time between commits (default: 1s)", seconds_in)
      .value("--rejects", "TABLE", "Takes the bad records (default: TABLE_rejects)")
      .value("--brokers", "LIST", "For an administrator: other brokers, as host:port,...")
      .value("--settings", "FILE", "How to sign in to them: librdkafka's, as JSON", as_settings)
      .value("--format", "json|csv|debezium", "By default that of the first good record")
      .value("--columns", "a,b,...", "The fields of CSV records, in order", Command::as_names)
      .flag("--ignore-unknown", "Leave out fields that the table lacks, and not reject them")
      .value("--time-unit", "s|ms|us|ns", "Of JSON numbers that are times since 1970")
      .value("--delimiter", "C", "One character, or tab", as_character)
      .value("--date-format", "F", "Such as %d/%m/%Y")
      .value("--decimal-mark", "C", "A point or a comma", as_character)
      .values("--null", "TEXT", "Means NULL in every column; may be repeated")
      .value("--shard-by", "a,b", "A new table's keys", Command::as_names)
      .value("--primary-key", "a,b", "A new table's; a record replaces a row", Command::as_names)
      .value("--order-column", "c", "With a primary key: its greatest value wins");
}

void add_ingest_commands(CLI::App& family) {
  const auto post_to = [](const char* verb) {
    return [verb](ClusterClient& cluster, Asked& asked) {
      return cluster.change(asked.path(cluster, "ingests") + verb, asked.body);
    };
  };
  add_ingest_creation(family);
  const Command list(
      family, "ls", "List the ingests, with their lag and faults",
      [](ClusterClient& cluster, Asked&) { return cluster.get("/v1/ingests"); },
      Command::shows(ingests_report));
  Command(family, "pause", "Stop an ingest for now", post_to("/pause"),
          Command::shows(one_ingest_report))
      .name(ingest_help);
  Command(family, "resume", "Let it go on", post_to("/resume"), Command::shows(one_ingest_report))
      .name(ingest_help)
      .flag("--skip-lost", "Go on even though the brokers have dropped records that it needs");
  Command(
      family, "drop", "Remove an ingest; its table keeps its rows and its position",
      [](ClusterClient& cluster, Asked& asked) {
        return cluster.remove(asked.path(cluster, "ingests"));
      },
      Command::says("dropped ingest {0}"))
      .name(ingest_help);
}

}  // namespace

void add_stream_commands(CLI::App& app) {
  add_topic_commands(
      *app.add_subcommand("topic", "Manage a project's Kafka topics")->require_subcommand(1));
  add_ingest_commands(
      *app.add_subcommand("ingest", "Stream topics into tables")->require_subcommand(1));
}

}  // namespace hh::cli
