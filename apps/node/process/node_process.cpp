#include "apps/node/process/node_process.hpp"

#include <spdlog/spdlog.h>

#include "apps/node/jobs/cpu_meter.hpp"
#include "apps/node/jobs/job_service.hpp"
#include "apps/node/process/startup.hpp"
#include "apps/node/sql/sql_service.hpp"
#include "runtime/net/http/tls_session.hpp"
#include "runtime/net/wire/credentials.hpp"

namespace hh {
namespace {

http::Endpoint advertised(const std::string& advertise, const std::string& listen,
                          std::uint16_t port, std::string_view flag) {
  if (advertise.find("://") != std::string::npos) return http::Endpoint::parse_url(advertise);
  if (!advertise.empty()) return http::Endpoint::parse(advertise);
  const std::string host = http::Endpoint::parse(listen).host;
  if (host == "0.0.0.0" || host == "::") {
    fail(Code::invalid, "others cannot reach this node at {}; set {}", host, flag);
  }
  return {host, port};
}

// Nodes that share a machine have their HTTP ports set, and must not collide on this one.
std::string sql_listen(const NodeSettings& settings) {
  if (!settings.sql.listen.empty()) return settings.sql.listen;
  const http::Endpoint web = http::Endpoint::parse(settings.http_listen);
  const bool is_usual = web.port == http::Endpoint::parse(NodeSettings{}.http_listen).port;
  return http::Endpoint{web.host, static_cast<std::uint16_t>(is_usual ? web.port + 1 : 0)}.text();
}

http::Endpoint sql_address(const NodeSettings& settings, std::uint16_t port, const Member& self) {
  if (!settings.sql.advertise.empty()) return http::Endpoint::parse(settings.sql.advertise);
  const std::string host = http::Endpoint::parse(sql_listen(settings)).host;
  const bool is_as_http = host == http::Endpoint::parse(settings.http_listen).host;
  return {is_as_http || host == "0.0.0.0" || host == "::" ? http::Endpoint::parse_url(self.url).host
                                                          : host,
          port};
}

Member own_entry(const NodeSettings& settings, NodeId id, std::uint16_t port,
                 std::uint16_t http_port, const tls::ContextRef& tls) {
  const http::Endpoint frames = advertised(settings.advertise, settings.listen, port, "advertise");
  http::Endpoint web =
      advertised(settings.http_advertise, settings.http_listen, http_port, "http-advertise");
  web.secure = tls != nullptr;
  if (tls) {
    // Or the node would enter the ring, and no one could reach it.
    for (const std::string& host : {frames.host, web.host}) {
      try {
        tls::check_own_certificate(*tls, host);
      } catch (const Error& error) {
        fail(Code::invalid, "others would refuse this node at {}: {}", host, error.what());
      }
    }
  }
  return {id, settings.name, settings.weight, frames.text(), web.url(), settings.zone};
}

tls::ContextRef tls_for(const NodeSettings& settings) {
  if (!settings.tls.certificate.empty()) return std::make_shared<tls::Context>(settings.tls);
  for (const std::string& address : {settings.listen, settings.http_listen, sql_listen(settings)}) {
    if (settings.allow_plaintext || http::is_loopback(http::Endpoint::parse(address))) continue;
    fail(
        Code::invalid,
        "listening on {} without TLS would show tokens and rows to the network; set tls-cert-file, "
        "for which `hh tls init` makes the files, or set allow-plaintext",
        address);
  }
  return nullptr;
}

// All that was acknowledged is on disk, so stopping at once loses nothing.
[[noreturn]] void give_up(const Error& reason) {
  const bool failed = reason.code() != Code::cancelled;
  spdlog::log(failed ? spdlog::level::critical : spdlog::level::info, "{}", reason.what());
  std::_Exit(failed ? 1 : 0);
}

http::ServerLimits server_limits(const NodeSettings& settings) {
  const std::chrono::seconds timeout(settings.actors.client_timeout_s);
  const auto is_probe = [](const http::Request& request) {
    return request.path.size() == 1 && request.path.front() == "health";
  };
  return {.body_time = timeout, .write_stall = timeout, .is_probe = is_probe};
}

}  // namespace

NodeProcess::NodeProcess(const NodeSettings& settings)
    : secrets_{read_secret(settings.secret_file),
               settings.admin_token_file.empty() ? "" : read_secret(settings.admin_token_file)},
      tls_(tls_for(settings)),
      folder_(make_data_folder(settings.data_dir)),
      folder_lock_(lock_data_folder(folder_)),
      env_(settings.threads, settings.name),
      identity_(prepare_data_folder(env_.get(), folder_)),
      frame_listener_(http::listen_on(http::Endpoint::parse(settings.listen))),
      brokers_(*kafka_, settings.kafka_file, secrets_.cluster_secret),
      api_(core_, brokers_, settings),
      http_(http::Endpoint::parse(settings.http_listen).host,
            http::Endpoint::parse(settings.http_listen).port, std::bind_front(&Api::serve, &api_),
            std::bind_front(&Api::admit, &api_), server_limits(settings),
            std::bind_front(&Api::record, &api_), tls_),
      sql_(api_, http::Endpoint::parse(sql_listen(settings)), tls_),
      zookeeper_(connect_zookeeper(settings, secrets_.cluster_secret, env_.get().clock)),
      transport_(
          system_, env_.get().clock,
          [this](const Member& peer) { return node_greeting(secrets_.cluster_secret, peer.id); },
          tls_),
      core_({system_, env_.get(), *zookeeper_, transport_, give_up, &brokers_},
            own_entry(settings, identity_.node, http::local_port(frame_listener_), http_.port(),
                      tls_),
            folder_, settings.actors) {
  api_.sql_address = sql_address(settings, sql_.port(), core_.node().self);
}

NodeProcess::~NodeProcess() {
  // First whatever brings work in, then the actors, and only then what they use.
  api_.close();
  transport_.stop();
  http_.stop();
  sql_.stop();
  api_.sql().stop();
  api_.jobs().stop();
  api_.cpu().stop();
  kafka_->stop();
  env_.stop();
  core_.stop();
  system_.await_actors();
  zookeeper_.reset();
}

bool NodeProcess::join(const std::function<bool()>& pause) {
  const Job find_namesake = [&] {
    core_.take_place_of_namesake(zookeeper_->get("/ring").wait(zookeeper_patience));
  };
  if (!identity_.cluster && !persist(find_namesake, pause)) return false;
  core_.start();
  Supervisor& supervisor = *core_.actors().supervisor;
  ClusterId cluster;
  const Job join = [&] {
    cluster = supervisor.ask(Join{identity_.cluster, secrets_.admin_token, api_.settings().without})
                  .wait(2 * zookeeper_patience);
  };
  if (!persist(join, pause)) return false;
  const Member& self = core_.node().self;
  transport_.serve(std::move(frame_listener_), self.id, core_.service(secrets_.cluster_secret));
  api_.open(cluster);
  if (!persist([&] { supervisor.ask(Announce{}).wait(zookeeper_patience); }, pause)) return false;
  spdlog::info("{} of cluster {} serves {}, SQL at {} and frames at {}", self.name, cluster.hex(),
               self.url, api_.sql_address.text(), self.address);
  return true;
}

}  // namespace hh
