// The public C++ API, over a publisher actor.
#include "hippos/driver.hpp"

#include "actors/protocols.hpp"
#include "actors/transport/broker.hpp"
#include "runtime/client/cluster_client.hpp"
#include "runtime/client/table_scan.hpp"
#include "runtime/net/wire/credentials.hpp"

namespace hh {
namespace {

constexpr std::chrono::seconds abandon_timeout{2};

// The node that answered comes first: it is known to be up.
std::vector<Member> live_nodes(ClusterClient& cluster) {
  const nlohmann::json answer = cluster.get("/v1/cluster");
  std::vector<Member> nodes;
  for (const auto& node : answer.at("nodes")) {
    if (node.at("state") != "up") continue;
    const Member member{.name = node.at("name"), .address = node.at("address")};
    nodes.insert(node.at("name") == answer.at("node") ? nodes.begin() : nodes.end(), member);
  }
  return nodes;
}

// Scans need none of this, so it starts with the first publish.
class Publishing {
 public:
  explicit Publishing(const ClusterAddress& address)
      : cluster_(address),
        transport_(
            system_, env_.get().clock,
            [address](const Member& peer) {
              return user_greeting(address.token, peer.id, address.project);
            },
            cluster_.credentials().tls),
        client_{system_, env_.get(), transport_, [this] { return live_nodes(cluster_); },
                std::bind_front(count_rows, address)},
        actor_(make_publisher(client_)) {
    actor_->start({});
  }

  Future<PublishResult> publish(PublishOptions options) {
    std::erase_if(running_, [](const auto& publish) { return publish.ready(); });
    return running_.emplace_back(actor_->ask(Publish{std::move(options)}));
  }

  // False if a publish is stuck, as it is while it waits for more of stdin.
  bool abandon() {
    transport_.stop();
    for (const auto& publish : running_) {
      if (!publish.wait_until_ready(abandon_timeout)) return false;
    }
    env_.stop();
    return true;
  }

 private:
  ClusterClient cluster_;
  // More threads than this client's cores, since a publish may block on its input.
  SystemEnv env_{8};
  ActorSystem system_;
  Transport transport_;
  Client client_;
  std::unique_ptr<Publisher> actor_;
  std::vector<Future<PublishResult>> running_;
};

// Lets a stuck publish outlive its Driver without calling into a program that has moved on.
struct Callbacks {
  template <class... Args>
  static std::function<void(Args...)> guard(const std::shared_ptr<Callbacks>& self,
                                            std::function<void(Args...)> callback) {
    if (!callback) return {};
    return [self, callback = std::move(callback)](Args... args) {
      const std::lock_guard lock(self->mutex);
      if (self->allowed) callback(args...);
    };
  }

  std::mutex mutex;
  bool allowed = true;
};

}  // namespace

struct Driver::State {
  ClusterAddress cluster;  // Its project is the one that is acted in, once that is known.
  std::string project_of_names;
  std::shared_ptr<Callbacks> callbacks = std::make_shared<Callbacks>();
  std::mutex mutex;
  std::unique_ptr<Publishing> publishing;
};

Driver::Driver(ClusterAddress cluster) : state_(std::make_unique<State>()) {
  state_->project_of_names = cluster.project;
  state_->cluster = std::move(cluster);
}

Driver::~Driver() {
  {
    const std::lock_guard lock(state_->callbacks->mutex);
    state_->callbacks->allowed = false;
  }
  // A thread that is blocked in a read cannot be joined, so what it uses has to stay.
  if (state_->publishing && !state_->publishing->abandon())
    std::ignore = state_->publishing.release();
}

std::future<PublishResult> Driver::publish(PublishOptions options) {
  options.on_progress = Callbacks::guard(state_->callbacks, std::move(options.on_progress));
  options.on_note = Callbacks::guard(state_->callbacks, std::move(options.on_note));
  const auto result = std::make_shared<std::promise<PublishResult>>();
  const std::lock_guard lock(state_->mutex);
  try {
    const TableName name = TableName::parse(options.table, state_->project_of_names);
    options.table = name.full();
    if (state_->cluster.project.empty()) state_->cluster.project = name.project;
    if (!state_->publishing) state_->publishing = std::make_unique<Publishing>(state_->cluster);
  } catch (const Error&) {
    result->set_exception(std::current_exception());
    return result->get_future();
  }
  const auto published = state_->publishing->publish(std::move(options));
  published.on_ready([published, result] {
    if (published.error())
      return result->set_exception(std::make_exception_ptr(*published.error()));
    result->set_value(published.take());
  });
  return result->get_future();
}

std::shared_ptr<arrow::RecordBatchReader> Driver::scan(const ScanOptions& options) {
  ScanOptions resolved = options;
  resolved.table = TableName::parse(options.table, state_->project_of_names).full();
  std::unique_lock lock(state_->mutex);
  const ClusterAddress cluster = state_->cluster;
  // Otherwise this scan chooses the project, and other calls wait to learn it.
  if (!cluster.project.empty()) lock.unlock();
  auto scan = std::make_shared<TableScan>(cluster, resolved);
  if (lock) state_->cluster.project = scan->acting_project();
  return scan;
}

}  // namespace hh
