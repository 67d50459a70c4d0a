// Keeps the logins and permissions at the cluster's Kafka brokers in line with the directory.
#include <spdlog/spdlog.h>

#include "actors/caf_actor.hpp"
#include "actors/protocols.hpp"
#include "runtime/engine/stream/broker_access.hpp"

namespace hh {
namespace {

constexpr Duration guard_interval{500};
constexpr Duration full_check_interval{60'000};

class BrokerGuardState {
 public:
  BrokerGuardState(const Node& node, Brokers& brokers) : node_(node), brokers_(brokers) {}

  Future<> run() {
    while (true) {
      co_await node_.env.clock.sleep(guard_interval);
      if (!is_due()) continue;
      const auto updated = handle({});
      const auto error = co_await failure_of(updated);
      if (error && !has_warned_)
        spdlog::warn("the permissions at Kafka's brokers are out of date: {}", error->what());
      has_warned_ = error.has_value();
    }
  }

  Future<> handle(UpdateBrokerAccess /*request*/) {
    const auto turn = co_await one_at_a_time_.acquire();
    AccessUpdate update{node_.access->directory()->revision};
    if (const bool has_brokers = co_await brokers_.run([&] { return brokers_.has_own(); });
        has_brokers)
      update = co_await update_broker_access(node_, brokers_);
    last_ = update;
    last_time_ = node_.env.clock.now();
  }

 private:
  // One node looks out for changes. Any other knows only when the logins that it has seen expire.
  bool is_due() const {
    if (node_.time->now_ms() >= last_.next_expiry_ms) return true;
    if (node_.membership.last_known().responsible_for(0) != node_.self.id) return false;
    return node_.access->directory()->revision > last_.revision ||
           node_.env.clock.now() > last_time_ + full_check_interval;
  }

  const Node& node_;
  Brokers& brokers_;
  Semaphore one_at_a_time_{1};
  AccessUpdate last_;
  Instant last_time_;
  bool has_warned_ = false;
};

}  // namespace

std::unique_ptr<BrokerGuard> make_broker_guard(ActorSystem& system, const Node& node,
                                               Brokers& brokers) {
  return CafActor<BrokerGuardState, BrokerGuard>::make(
      system, [&node, &brokers] { return std::make_shared<BrokerGuardState>(node, brokers); });
}

}  // namespace hh
