#include "runtime/net/kafka/handle.hpp"

namespace hh::kafka {
namespace {

class Librdkafka final : public Library {
 public:
  std::shared_ptr<Admin> admin(const Settings& settings) override {
    return closing_in_background(make_admin(settings));
  }
  std::shared_ptr<Consumer> consumer(const Settings& settings, const std::string& topic,
                                     Offsets from) override {
    return closing_in_background(make_consumer(settings, topic, std::move(from)));
  }
  Executor& threads() override { return threads_; }
  void stop() override { threads_.stop(); }

 private:
  // Its last holder may be an actor, which must not block.
  template <class Client>
  std::shared_ptr<Client> closing_in_background(std::unique_ptr<Client> client) {
    return {client.release(),
            [this](Client* ended) { threads_.post([last = std::shared_ptr<Client>(ended)] {}); }};
  }

  WorkerPool threads_{"kafka", 512};  // Each ingest waits in up to two.
};

}  // namespace

std::unique_ptr<Library> open_librdkafka() { return std::make_unique<Librdkafka>(); }

}  // namespace hh::kafka
