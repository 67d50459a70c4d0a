// Runs in the client: cuts each publish's input into chunks and sends each to a segregator.
#include "actors/caf_actor.hpp"
#include "actors/protocols.hpp"

namespace hh {
namespace {

class PublisherState {
 public:
  explicit PublisherState(const Client& client) : client_(client) {}

  Future<PublishResult> handle(Publish request) {
    const auto turn = co_await running_.acquire();
    Publication publication(client_.env, client_.peers, client_.find_nodes, client_.count_rows,
                            std::move(request.options));
    co_return co_await publication.run();
  }

 private:
  const Client& client_;
  Semaphore running_{8};  // Each holds chunks in memory; further publishes wait their turn.
};

}  // namespace

std::unique_ptr<Publisher> make_publisher(const Client& client) {
  return CafActor<PublisherState, Publisher>::make(
      client.system, [&client] { return std::make_shared<PublisherState>(client); });
}

}  // namespace hh
