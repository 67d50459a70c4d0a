#include "apps/node/node_process.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>

#include <filesystem>
#include <fstream>

#include "runtime/base/text.hpp"
#include "runtime/catalog/envelope.hpp"
#include "runtime/wire/credentials.hpp"

namespace hh {
namespace {

constexpr std::chrono::seconds zookeeper_patience{30};
constexpr std::size_t min_secret_bytes = 16;

std::string read_secret(const std::string& path) {
  std::ifstream file(path);
  if (!file) fail_errno("cannot read " + path);
  std::string secret;
  file >> secret;
  if (secret.size() < min_secret_bytes) {
    fail(Code::invalid,
         "{} must start with at least {} characters and no space; `openssl rand -hex "
         "32` makes a good secret",
         path, min_secret_bytes);
  }
  return secret;
}

DataFolder make_data_folder(const std::string& path) {
  if (!is_utf8(path)) fail(Code::invalid, "data-dir {} is not UTF-8", in_quotes(path));
  posix_disk()->make_folders(path);
  return {std::filesystem::canonical(path)};
}

http::Fd lock_data_folder(const DataFolder& folder) {
  const std::string path = folder.root + "/lock";
  http::Fd lock(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock) fail_errno("cannot open " + path);
  // Long enough to outlast a tool that only looks whether the lock is held.
  for (int tries = 1; ::flock(lock.get(), LOCK_EX | LOCK_NB) != 0; ++tries) {
    if (errno != EWOULDBLOCK) fail_errno("cannot lock " + path);
    if (tries == 20) {
      fail(Code::conflict, "another process is using the data folder {}; each node needs its own",
           folder.root);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return lock;
}

http::Endpoint advertised(const std::string& advertise, const std::string& listen,
                          std::uint16_t port, std::string_view flag) {
  if (advertise.starts_with("http://")) return http::Endpoint::parse_url(advertise);
  if (!advertise.empty()) return http::Endpoint::parse(advertise);
  const std::string host = http::Endpoint::parse(listen).host;
  if (host == "0.0.0.0" || host == "::") {
    fail(Code::invalid, "others cannot reach this node at {}; set {}", host, flag);
  }
  return {host, port};
}

// All that was acknowledged is on disk, so stopping at once loses nothing.
[[noreturn]] void give_up(const Error& reason) {
  const bool failed = reason.code() != Code::cancelled;
  spdlog::log(failed ? spdlog::level::critical : spdlog::level::info, "{}", reason.what());
  std::_Exit(failed ? 1 : 0);
}

NodeActors make_actors(ActorSystem& system, const Node& node, Coordination& zookeeper,
                       const NodeActors& all, const NodeSettings& settings) {
  NodeActors actors;
  actors.gossiper = make_metadata_gossiper(system, node);
  actors.writer = make_part_writer(system, node, settings.write_buffer);
  actors.reader = make_partition_reader(system, node);
  actors.segregator = make_segregator(system, node, *actors.writer, *actors.reader);
  actors.repairer = make_repairer(system, node, *actors.gossiper, settings.repair);
  actors.supervisor = make_supervisor(system, node, zookeeper, all, give_up);
  return actors;
}

}  // namespace

NodeProcess::NodeProcess(const NodeSettings& settings)
    : secrets_{read_secret(settings.secret_file), read_secret(settings.admin_token_file)},
      folder_(make_data_folder(settings.data_dir)),
      folder_lock_(lock_data_folder(folder_)),
      env_(settings.threads),
      identity_(prepare_data_folder(env_.get(), folder_)),
      frame_listener_(http::listen_on(http::Endpoint::parse(settings.listen))),
      api_(node_, actors_),
      http_(
          http::Endpoint::parse(settings.http_listen).host,
          http::Endpoint::parse(settings.http_listen).port,
          [this](const http::Request& request, http::Response& response) {
            api_.serve(request, response);
          },
          [this](const http::Request& request) { secrets_.check_token(bearer_token(request)); }),
      zookeeper_(connect_zookeeper(
          {settings.zookeeper, settings.zookeeper_root, zookeeper_password(secrets_.cluster_secret),
           Duration(settings.session_timeout_ms)},
          env_.get().clock)),
      membership_(*zookeeper_),
      transport_(system_, env_.get().clock,
                 [this](const Member& peer) {
                   return Message<wire::Hello>::build([&](wire::Hello::Builder out) {
                     out.setRole(wire::Role::NODE);
                     out.setCredential(node_credential(secrets_.cluster_secret, peer.id));
                     encode(peer.id, out.initTarget());
                   });
                 }),
      node_{
          {identity_.node, settings.name, settings.weight,
           advertised(settings.advertise, settings.listen, http::local_port(frame_listener_),
                      "advertise")
               .text(),
           advertised(settings.http_advertise, settings.http_listen, http_.port(), "http-advertise")
               .url()},
          folder_,
          env_.get(),
          Catalog(*zookeeper_),
          membership_,
          transport_,
          *this},
      actors_(make_actors(system_, node_, *zookeeper_, actors_, settings)) {}

NodeProcess::~NodeProcess() {
  // First whatever brings work in, then the actors, and only then what they use.
  api_.close();
  transport_.stop();
  http_.stop();
  env_.stop();
  actors_.supervisor->stop();
  actors_.repairer->stop();
  actors_.segregator->stop();
  actors_.writer->stop();
  actors_.reader->stop();
  actors_.gossiper->stop();
  system_.await_actors();
  zookeeper_.reset();
}

Future<HistoryRef> NodeProcess::load(TableId table, Version version) {
  return actors_.gossiper->ask(LoadHistory{table, version});
}

Future<std::optional<Commit>> NodeProcess::newest_here(TableId table) {
  return actors_.gossiper->ask(NewestCommit{table});
}

// So a node whose disk was wiped or replaced gets its buckets back, and fills up again.
void NodeProcess::take_place_of_namesake() {
  const auto record = zookeeper_->get("/ring").wait(zookeeper_patience);
  if (!record) return;
  for (const Member& member : decode(unseal<schema::Ring>(record->data).get()).everyone()) {
    if (member.name == node_.self.name) node_.self.id = member.id;
  }
}

bool NodeProcess::join(const std::function<bool()>& pause) {
  const Instant deadline = env_.get().clock.now() + zookeeper_patience;
  const auto persist = [&](const Job& step) {
    while (true) {
      try {
        step();
        return true;
      } catch (const Error& error) {
        if (error.code() != Code::unavailable || env_.get().clock.now() > deadline) throw;
        if (pause()) return false;
      }
    }
  };
  if (!identity_.cluster && !persist([&] { take_place_of_namesake(); })) return false;
  actors_.supervisor->start([] { give_up({Code::internal, "the supervisor crashed"}); });
  ClusterId cluster;
  const Job join = [&] {
    cluster = actors_.supervisor->ask(Join{identity_.cluster}).wait(2 * zookeeper_patience);
  };
  if (!persist(join)) return false;
  transport_.serve(std::move(frame_listener_), node_.self.id,
                   router_.emplace(node_.self.id, secrets_, actors_));
  api_.open(cluster);
  actors_.supervisor->ask(Announce{}).wait(zookeeper_patience);
  spdlog::info("{} of cluster {} serves {} and frames at {}", node_.self.name, cluster.hex(),
               node_.self.url, node_.self.address);
  return true;
}

}  // namespace hh
