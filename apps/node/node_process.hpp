#pragma once

#include <functional>

#include "actors/router.hpp"
#include "actors/transport/broker.hpp"
#include "apps/node/api.hpp"
#include "apps/node/settings.hpp"
#include "runtime/catalog/joining.hpp"

namespace hh {

// Builds a node from its settings, and takes it apart in a safe order.
class NodeProcess final : private Histories {
 public:
  explicit NodeProcess(const NodeSettings& settings);
  ~NodeProcess() override;

  // Waits for ZooKeeper, joins the cluster and starts to serve. `pause` is called between tries,
  // and ends them by returning true; this then returns false.
  bool join(const std::function<bool()>& pause);

 private:
  Future<HistoryRef> load(TableId table, Version version) override;
  Future<std::optional<Commit>> newest_here(TableId table) override;
  void take_place_of_namesake();

  const NodeSecrets secrets_;
  const DataFolder folder_;
  const http::Fd folder_lock_;
  SystemEnv env_;
  const Identity identity_;
  http::Fd frame_listener_;
  Api api_;
  http::Server http_;
  std::unique_ptr<Coordination> zookeeper_;
  Membership membership_;
  ActorSystem system_;
  Transport transport_;
  Node node_;  // It does not change once an actor runs.
  NodeActors actors_;
  std::optional<Router> router_;
};

}  // namespace hh
