#include <spdlog/spdlog.h>
#include <zookeeper/zookeeper.h>

#include <atomic>
#include <thread>

#include "runtime/base/executor.hpp"
#include "runtime/net/zookeeper/coordination.hpp"
#include "runtime/net/zookeeper/ensemble_address.hpp"

namespace hh {
namespace {

constexpr Duration answer_timeout{8000};
// Calls wait this long for a lost connection, which covers an election. Later ones fail at once.
constexpr Duration reconnect_grace{3000};
constexpr Duration reconnect_pause{10};
// ZooKeeper answers a request near 1 MiB by dropping the connection, which looks like an outage.
constexpr std::size_t max_request_bytes = 512 * kib;

Error zookeeper_error(int status, const std::string& servers) {
  if (status == ZNOAUTH || status == ZAUTHFAILED) {
    return {Code::forbidden,
            fmt::format("ZooKeeper at {} refuses this node's secret; every node of a cluster needs "
                        "the same secret-file",
                        servers)};
  }
  return {Code::unavailable,
          fmt::format("ZooKeeper at {} is not answering ({})", servers, zerror(status))};
}

// What the C client carries from a call to its completion, which always runs, and owns it.
template <class T>
struct Pending {
  static std::unique_ptr<Pending> adopt(const void* context) {
    return std::unique_ptr<Pending>(static_cast<Pending*>(const_cast<void*>(context)));
  }
  void fail(int status) const { promise.fail(zookeeper_error(status, servers)); }

  Promise<T> promise;
  std::string servers;
  std::vector<zoo_op_result_t> results;
};

void on_touch(int status, const Stat* stat, const void* context) {
  const auto pending = Pending<std::int64_t>::adopt(context);
  if (status == ZNONODE) return pending->promise.set(0);
  if (status != ZOK) return pending->fail(status);
  pending->promise.set(stat->mtime);
}

void on_get(int status, const char* data, int size, const Stat* stat, const void* context) {
  const auto pending = Pending<std::optional<Record>>::adopt(context);
  if (status == ZNONODE) return pending->promise.set(std::nullopt);
  if (status != ZOK) return pending->fail(status);
  const std::string_view view(data, static_cast<std::size_t>(std::max(size, 0)));
  pending->promise.set(Record{Bytes::copy_of(view), stat->version});
}

void on_children(int status, const String_vector* names, const void* context) {
  const auto pending = Pending<std::vector<std::string>>::adopt(context);
  if (status != ZOK) return pending->fail(status);
  pending->promise.set({names->data, names->data + names->count});
}

void on_apply(int status, const void* context) {
  const auto pending = Pending<Applied>::adopt(context);
  if (status == ZOK) return pending->promise.set(Applied::yes);
  if (status == ZNONODE) return pending->promise.set(Applied::missing);
  if (status == ZNODEEXISTS || status == ZBADVERSION) return pending->promise.set(Applied::raced);
  pending->fail(status);
}

zoo_op_t to_op(const Write& write) {
  zoo_op_t op{};
  const char* path = write.path.c_str();
  const auto size = static_cast<int>(write.data.size());
  if (write.kind == Write::Kind::set) {
    zoo_set_op_init(&op, path, write.data.data(), size, write.revision, nullptr);
  } else if (write.kind == Write::Kind::remove) {
    zoo_delete_op_init(&op, path, write.revision);
  } else {
    const int mode = write.kind == Write::Kind::create_ephemeral ? ZOO_EPHEMERAL : ZOO_PERSISTENT;
    zoo_create_op_init(&op, path, write.data.data(), size, &ZOO_CREATOR_ALL_ACL, mode, nullptr, 0);
  }
  return op;
}

class ZooKeeper final : public Coordination {
 public:
  ZooKeeper(ZooKeeperSettings settings, Clock& clock)
      : settings_(std::move(settings)), address_(settings_.servers), clock_(clock) {
    // By default it logs thirty lines a second during an outage.
    zoo_set_debug_level(static_cast<ZooLogLevel>(0));
  }

  ~ZooKeeper() override {
    closing_ = true;
    reconnecting_.stop();
    // Outside the lock: closing runs completions, which may call again.
    Handle closing;
    const std::lock_guard lock(mutex_);
    closing.swap(handle_);
  }

  // ZooKeeper's own sync() asks no quorum, so a leader that has been deposed answers it for some
  // seconds more. A write cannot succeed there. A lone server needs none, but is asked each time
  // whether it still is alone.
  Future<> sync() override {
    const Promise<> synced;
    const bool was_alone = *alone_;
    const auto ensemble = read("/zookeeper/config");
    ensemble.on_ready([ensemble, synced, was_alone, alone = alone_] {
      if (ensemble.error()) return synced.fail(*ensemble.error());
      const auto servers = ensemble.take();
      const bool is_alone = *alone = servers && servers->data.empty();
      if (was_alone && is_alone) return synced.set();
      if (was_alone) synced.fail({Code::unavailable, "ZooKeeper has just become an ensemble"});
    });
    if (was_alone) return synced.future();
    const auto written = wall_ms();
    written.on_ready(
        [written, synced] { written.error() ? synced.fail(*written.error()) : synced.set(); });
    return synced.future();
  }

  // Each write records the leader's time. Nothing reads this record's own data.
  Future<std::int64_t> wall_ms() override {
    return call<std::int64_t>([path = settings_.root + "/live"](zhandle_t* zk, auto* pending) {
      return zoo_aset(zk, path.c_str(), "", 0, Write::any_revision, on_touch, pending);
    });
  }

  Future<std::optional<Record>> get(const std::string& path) override {
    return read(settings_.root + path);
  }

  Future<std::vector<std::string>> children(const std::string& path) override {
    return call<std::vector<std::string>>(
        [full = settings_.root + path](zhandle_t* zk, auto* pending) {
          return zoo_aget_children(zk, full.c_str(), 0, on_children, pending);
        });
  }

  Future<Applied> apply(std::vector<Write> writes) override {
    std::size_t bytes = 0;
    for (Write& write : writes) {
      write.path.insert(0, settings_.root);
      bytes += write.path.size() + write.data.size();
    }
    if (bytes > max_request_bytes) {
      fail(Code::invalid, "a change of {} bytes is over the limit of {} for ZooKeeper", bytes,
           max_request_bytes);
    }
    return call<Applied>([writes = std::move(writes)](zhandle_t* zk, auto* pending) {
      std::vector<zoo_op_t> ops;
      ops.reserve(writes.size());
      for (const Write& write : writes) ops.push_back(to_op(write));
      pending->results.resize(ops.size());
      return zoo_amulti(zk, static_cast<int>(ops.size()), ops.data(), pending->results.data(),
                        on_apply, pending);
    });
  }

  std::int64_t session() override {
    const std::lock_guard lock(mutex_);
    return session_;
  }

 private:
  using Handle = std::unique_ptr<zhandle_t, decltype([](zhandle_t* zk) { zookeeper_close(zk); })>;

  using Send = std::function<void(zhandle_t*)>;  // Null fails the call.

  Future<std::optional<Record>> read(std::string path) {
    return call<std::optional<Record>>([path = std::move(path)](zhandle_t* zk, auto* pending) {
      return zoo_aget(zk, path.c_str(), 0, on_get, pending);
    });
  }

  // Only once connected: the client drops a login that it is given just after a refused connection.
  // It then repeats the login by itself on each new connection.
  bool log_in() {
    if (logged_in_) return true;
    const std::string login = "hh:" + settings_.password;
    logged_in_ = zoo_add_auth(handle_.get(), "digest", login.data(), static_cast<int>(login.size()),
                              nullptr, nullptr) == ZOK;
    return logged_in_;
  }

  bool is_connected() {
    return handle_ && zoo_state(handle_.get()) == ZOO_CONNECTED_STATE && log_in();
  }
  bool has_expired() const { return handle_ && is_unrecoverable(handle_.get()) != ZOK; }
  bool grace_is_over() { return clock_.now() - *lost_at_ > reconnect_grace; }

  // An expired handle never recovers. Making and closing one both block.
  void renew_handle(const std::string& servers) {
    if (const std::lock_guard lock(mutex_); handle_ && !has_expired()) {
      if (std::exchange(numeric_servers_, servers) != servers)
        zoo_set_servers(handle_.get(), servers.c_str());
      return;
    }
    Handle fresh(zookeeper_init(servers.c_str(), nullptr,
                                static_cast<int>(settings_.session_timeout.count()), nullptr,
                                nullptr, 0));
    const std::lock_guard lock(mutex_);
    if (!fresh) return;
    // The addresses are numbers, but the client would look them up again for every request.
    zoo_set_servers_resolution_delay(fresh.get(), -1);
    if (handle_) {
      spdlog::warn("the ZooKeeper session expired; starting another");
      ++session_;
    }
    fresh.swap(handle_);
    numeric_servers_ = servers;
    logged_in_ = false;
  }

  void send_held_calls() {
    for (; !closing_; std::this_thread::sleep_for(reconnect_pause)) {
      try {
        renew_handle(address_.numeric());
      } catch (const Error& error) {
        const std::lock_guard lock(mutex_);
        dns_fault_ = error;
      }
      const std::lock_guard lock(mutex_);
      const bool connected = is_connected();
      if (!connected && !grace_is_over()) continue;
      for (const Send& send : std::exchange(held_, {})) send(connected ? handle_.get() : nullptr);
      if (connected) lost_at_.reset();
      return;
    }
  }

  template <class T, class Start>
  Future<T> call(Start start) {
    const Promise<T> promise;
    Send send = [this, promise, start = std::move(start)](zhandle_t* zk) {
      if (!handle_ && dns_fault_) return promise.fail(*dns_fault_);
      auto pending = std::make_unique<Pending<T>>(Pending<T>{promise, settings_.servers});
      const int status = zk == nullptr ? ZCONNECTIONLOSS : start(zk, pending.get());
      if (status != ZOK) return pending->fail(status);
      std::ignore = pending.release();
    };
    clock_.sleep(answer_timeout).on_ready([promise, servers = settings_.servers] {
      if (!promise.future().ready()) promise.fail(zookeeper_error(ZOPERATIONTIMEOUT, servers));
    });

    const std::lock_guard lock(mutex_);
    if (held_.empty() && is_connected()) {
      lost_at_.reset();
      send(handle_.get());
    } else {
      if (!lost_at_) lost_at_ = clock_.now();
      held_.push_back(std::move(send));
      if (held_.size() == 1) reconnecting_.post([this] { send_held_calls(); });
    }
    return promise.future();
  }

  const ZooKeeperSettings settings_;
  const EnsembleAddress address_;
  Clock& clock_;
  const std::shared_ptr<std::atomic<bool>> alone_ = std::make_shared<std::atomic<bool>>(false);
  std::mutex mutex_;
  Handle handle_;  // Null until a server's address is known.
  std::string numeric_servers_;
  std::optional<Error> dns_fault_;
  std::int64_t session_ = 0;
  bool logged_in_ = false;
  std::optional<Instant> lost_at_;
  std::vector<Send> held_;
  std::atomic<bool> closing_ = false;
  WorkerPool reconnecting_{"zookeeper", 1};
};

}  // namespace

std::unique_ptr<Coordination> connect_zookeeper(ZooKeeperSettings settings, Clock& clock) {
  return std::make_unique<ZooKeeper>(std::move(settings), clock);
}

}  // namespace hh
