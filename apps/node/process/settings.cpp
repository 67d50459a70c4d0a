#include "apps/node/process/settings.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "apps/node/api/route_table.hpp"
#include "runtime/net/http/socket.hpp"

namespace hh {
namespace {

std::string check_plain_name(const std::string& name) {
  const bool plain = std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  });
  return plain && !name.empty() && name.size() <= 64
             ? ""
             : "a name has 1 to 64 letters, digits, dots, dashes and underscores";
}

void add_security_options(CLI::App& app, NodeSettings& s) {
  app.add_option("--secret-file", s.secret_file, "Holds the secret that all nodes share")
      ->required();
  app.add_option("--admin-token-file", s.admin_token_file,
                 "Holds a token; a new one is given to the administrator `admin`");
  app.add_option("--sign-in-file", s.sign_in_file, "The settings for LDAP and OIDC, as JSON");
  auto* ca = app.add_option("--tls-ca-file", s.tls.ca, "The certificate of the cluster's CA");
  auto* certificate = app.add_option("--tls-cert-file", s.tls.certificate,
                                     "This node's certificate; all ports then speak only TLS");
  auto* key = app.add_option("--tls-key-file", s.tls.key, "That certificate's key");
  ca->needs(certificate);
  certificate->needs(key);
  key->needs(ca);
  app.add_flag("--allow-plaintext", s.allow_plaintext, "Listen beyond loopback even without TLS");
  app.add_flag_callback(
         "--list-rules",
         [] {
           fmt::print("{}\n", rules_as_json());
           throw CLI::Success();
         },
         "Print who may use each route and message, and exit")
      ->configurable(false)
      ->trigger_on_parse();
}

void add_size(CLI::App& app, const char* flag, std::size_t& bytes, std::size_t least,
              const char* help) {
  app.add_option(flag, bytes, help)
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(least, 1024 * 1024 * gib).description(""));
}

void add_job_options(CLI::App& app, JobSettings& s) {
  app.add_option("--jobs", s.at_once, "Jobs and notebook servers that it runs at once")
      ->check(CLI::Range(0, 1000));
  add_size(app, "--job-memory", s.memory, 64 * mib, "Memory for one of them, apart from --memory");
  add_size(app, "--job-disk", s.disk, mib, "Disk for one of them");
  app.add_option("--job-network", s.network,
                 "What they reach: the nodes, or all that this machine does")
      ->check(CLI::IsMember({"cluster", "host"}));
  app.add_option("--job-reach", s.reach, "More that they reach: host:port,host:port")
      ->delimiter(',')
      ->each([](const std::string& address) { http::Endpoint::parse(address); });
  app.add_option("--spark-master", s.spark_master,
                 "Spark's cluster manager; by default, local mode");
  app.add_option("--job-tools-dir", s.tools_dir,
                 "Where Jupyter and Spark are installed on first use")
      ->default_str("~/.cache/hungry-hippos/tools");
  app.add_option("--notebook-idle-s", s.notebook_idle_s, "How long an idle notebook server stays")
      ->check(CLI::Range(1, 7 * 24 * 3600));
}

void add_sql_options(CLI::App& app, SqlSettings& s) {
  app.add_option("--sql-listen", s.listen, "host:port for the PostgreSQL protocol")
      ->default_str("--http-listen's host; 7422 if that has port 7421, else any free port");
  app.add_option("--sql-advertise", s.advertise, "How clients reach --sql-listen, if it differs");
  app.add_option("--sql-connections", s.connections, "SQL connections at once; one user gets half")
      ->check(CLI::Range(2, 10'000));
  app.add_option("--sql-queries", s.queries, "Queries that run at once; one user gets half")
      ->check(CLI::Range(2, 1000));
  app.add_option("--sql-timeout-s", s.timeout_s, "How long a query may wait and run")
      ->check(CLI::Range(1, 7 * 24 * 3600));
  add_size(app, "--sql-memory", s.memory, 256 * mib, "Memory for one query, apart from --memory");
  add_size(app, "--sql-spill", s.spill, mib, "Disk for one user's queries and unread results");
  add_size(app, "--sql-cache", s.cache, 0, "Disk for copies of the tables that SQL reads often");
}

}  // namespace

std::variant<NodeSettings, int> parse_settings(int argc, char** argv) {
  NodeSettings s;
  CLI::App app("Runs one node of a Hungry Hippos cluster in the foreground.", "hh-actor-node");
  app.set_version_flag("--version", "hh-actor-node " HH_VERSION, "Print the version and exit");
  app.footer(
      "Example:\n"
      "  hh-actor-node --name db1 --data-dir data --zookeeper localhost:2181 \\\n"
      "    --secret-file secret --admin-token-file token\n"
      "For a new cluster, first run the same command once with --found.");
  app.set_config("--config", "", "A TOML file whose keys are these flags; a flag overrides it");
  app.allow_config_extras(CLI::config_extras_mode::error);
  app.option_defaults()->always_capture_default();

  app.add_option("--name", s.name, "This node's name, unique in the cluster")
      ->required()
      ->check(check_plain_name);
  app.add_option("--data-dir", s.data_dir, "Where it keeps its files")->required();
  // In the file, CLI11 splits it at the commas. Its own join crashes if that leaves nothing.
  const auto join_servers = [&](const CLI::results_t& servers) {
    s.zookeeper = fmt::to_string(fmt::join(servers, ","));
    return true;
  };
  app.add_option("--zookeeper", CLI::callback_t(join_servers), "The ensemble: host:port,host:port")
      ->type_name("TEXT")
      ->required()
      ->take_all();
  app.add_option("--zookeeper-root", s.zookeeper_root, "The cluster's path in ZooKeeper")
      ->check([](const std::string& path) {
        return path.starts_with('/') && !path.ends_with('/') ? "" : "write it as /name";
      });
  app.add_option("--session-timeout-ms", s.session_timeout_ms,
                 "How long ZooKeeper keeps a silent node as live")
      ->check(CLI::Range(1000, 600000));
  app.add_option("--listen", s.listen, "host:port for frames, from nodes and publishers");
  app.add_option("--advertise", s.advertise, "How others reach --listen, if it differs");
  app.add_option("--http-listen", s.http_listen, "host:port for HTTP");
  app.add_option("--http-advertise", s.http_advertise,
                 "How others reach --http-listen, if it differs");
  add_security_options(app, s);
  add_sql_options(app, s.sql);
  add_job_options(app, s.jobs);
  app.add_option("--kafka-file", s.kafka_file,
                 "librdkafka's settings for the cluster's Kafka brokers, as a JSON object");
  app.add_option("--weight", s.weight, "Its share of the buckets, relative to other nodes'")
      ->check(CLI::Range(0.001, 1000.0));
  app.add_option("--zone", s.zone, "Its rack or site; a row's copies go to different zones")
      ->check(check_plain_name);
  app.add_option("--memory", s.actors.memory,
                 "Memory that reads, sorts and uploads share; beyond it they get `busy`")
      ->default_str("receive-buffer + 256MiB a core")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(512 * mib, 1024 * gib).description(""));
  app.add_option("--write-buffer", s.actors.write_buffer,
                 "Memory for rows that wait to fill a block, such as 256MiB")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(64 * kib, 1024 * gib).description(""));
  app.add_option("--receive-buffer", s.actors.receive_buffer,
                 "The most of --memory that clients' rows may take while they wait to be parsed")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(mib, 1024 * gib).description(""));
  app.add_option("--client-timeout-s", s.actors.client_timeout_s,
                 "How long a client may be silent, or take no rows, before it is cut off")
      ->check(CLI::Range(2, 24 * 3600));
  app.add_option("--log-level", s.log_level, "The least that is logged; debug adds every read")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}));
  app.add_option("--threads", s.threads, "Cores to use; 0 is all")->check(CLI::Range(0, 4096));
  app.add_option("--repair-grace-s", s.actors.repair.grace_s,
                 "How long a node may be down before its copies are made again elsewhere");
  app.add_option("--repair-rate", s.actors.repair.bytes_per_second,
                 "The most that it fetches a second when parts move, such as 64MiB")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(kib, 1024 * gib).description(""));
  app.add_option("--upkeep-interval-s", s.actors.upkeep_interval_s,
                 "How often it looks for tables to compact and vacuum; 0 is never");
  app.add_option("--replaced-grace-s", s.actors.repair.replaced_grace_s,
                 "How long the files that a compaction has replaced stay, if no read holds them");
  app.add_option("--scrub-interval-s", s.actors.repair.scrub_interval_s,
                 "How long it takes to verify all of its files once")
      ->check(CLI::Range(1, 366 * 24 * 3600));

  app.add_option("--console-dir", s.console_dir,
                 "Serve the console's files from here, to work on them");

  auto* recover =
      app.add_flag("--recover", s.recover,
                   "Instead of running, help rebuild ZooKeeper's lost records from the data folder")
          ->configurable(false);
  app.add_flag("--found", s.found, "Instead of running, make a new cluster in an empty ZooKeeper")
      ->excludes(recover)
      ->configurable(false);
  app.add_option("--without", s.without,
                 "Nodes whose data folders are lost: neither a start nor --recover waits for them")
      ->delimiter(',')
      ->configurable(false);

  try {
    app.parse(argc, argv);
    if (const CLI::Option* config = app.get_config_ptr(); config->count() > 0)
      s.config_file = config->as<std::string>();
    if (!s.jobs.spark_master.empty() && !s.jobs.spark_master.starts_with("local") &&
        s.jobs.network != "host")
      throw CLI::ValidationError(
          "spark-master needs job-network = host, since executors call back");
  } catch (const CLI::ParseError& error) {
    constexpr int wrong_usage = 2;
    return app.exit(error) == 0 ? 0 : wrong_usage;
  }
  return s;
}

}  // namespace hh
