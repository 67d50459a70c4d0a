#pragma once

#include <functional>

#include "actors/node_core.hpp"
#include "actors/transport/broker.hpp"
#include "apps/node/api/api.hpp"
#include "apps/node/process/settings.hpp"
#include "apps/node/sql/pg_server.hpp"
#include "runtime/meta/catalog/joining.hpp"

namespace hh {

// Builds a node from its settings, and takes it apart in a safe order.
class NodeProcess {
 public:
  explicit NodeProcess(const NodeSettings& settings);
  ~NodeProcess();

  // Waits for ZooKeeper, joins the cluster and starts to serve. `pause` is called between tries,
  // and ends them by returning true; this then returns false.
  bool join(const std::function<bool()>& pause);

 private:
  const NodeSecrets secrets_;
  const tls::ContextRef tls_;
  const DataFolder folder_;
  const http::Fd folder_lock_;
  SystemEnv env_;
  const Identity identity_;
  http::Fd frame_listener_;
  const std::unique_ptr<kafka::Library> kafka_ = kafka::open_librdkafka();
  Brokers brokers_;
  Api api_;
  http::Server http_;
  pg::Server sql_;
  std::unique_ptr<Coordination> zookeeper_;
  ActorSystem system_;
  Transport transport_;
  NodeCore core_;
};

}  // namespace hh
