// Runs in the client: starts a publisher for each publish that its program asks for.
#include "actors/caf_actor.hpp"
#include "actors/protocols.hpp"
#include "runtime/async/semaphore.hpp"

namespace hh {
namespace {

class DriverState {
 public:
  explicit DriverState(const Client& client) : client_(client) {}

  Future<PublishResult> handle(Publish request) {
    const auto permit = co_await publishers_.acquire();
    const auto publisher = make_publisher(client_);
    publisher->start({});
    const auto result = publisher->ask(std::move(request));
    co_return co_await result;
  }

 private:
  const Client& client_;
  Semaphore publishers_{8};  // Each holds chunks in memory; further publishes wait their turn.
};

}  // namespace

std::unique_ptr<DriverActor> make_driver_actor(const Client& client) {
  return CafActor<DriverState, DriverActor>::make(
      client.system, [&client] { return std::make_shared<DriverState>(client); });
}

}  // namespace hh
