// The routes for service managers, load balancers and Prometheus. They name no table.
#include "apps/node/routes/routes.hpp"

namespace hh {
namespace {

Json get_health(Exchange& x) {
  const Api& api = x.api;
  constexpr std::chrono::seconds patience{10};
  // A node that is still waiting for ZooKeeper gains nothing by a restart.
  if (!api.is_open()) return {{"alive", true}};
  if (!api.actors().gossiper->ask(NewestCommit{}).wait_until_ready(patience)) {
    fail(Code::unavailable, "the node's actors do not answer");
  }
  return {{"alive", true}};
}

void send_metrics(Exchange& x) {
  x.response.send(200, metrics_type, x.api.metrics(x.state.bearer));
}

Json get_readiness(Exchange& x) {
  const Api& api = x.api;
  api.check_open();
  const Node& node = api.node();
  if (node.counters->zookeeper_up == 0) {
    fail(Code::unavailable, "the node is out of touch with ZooKeeper, or waits for other nodes");
  }
  if (node.membership.last_known().ring->is_leaving(node.self.id)) {
    fail(Code::unavailable, "the node is leaving the cluster");
  }
  return {{"ready", true}};
}

}  // namespace

Handlers operator_handlers() {
  return {
      {"getHealth", as_json<get_health>},
      {"getReadiness", as_json<get_readiness>},
      {"getMetrics", send_metrics},
  };
}

}  // namespace hh
