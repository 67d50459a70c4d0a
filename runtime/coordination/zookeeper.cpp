#include <spdlog/spdlog.h>
#include <zookeeper/zookeeper.h>

#include "runtime/async/worker_pool.hpp"
#include "runtime/coordination/coordination.hpp"

namespace hh {
namespace {

constexpr Duration answer_timeout{8000};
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

void on_sync(int status, const char* /*path*/, const void* context) {
  const auto pending = Pending<void>::adopt(context);
  if (status != ZOK) return pending->fail(status);
  pending->promise.set();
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
      : settings_(std::move(settings)), clock_(clock) {
    // By default it logs thirty lines a second during an outage.
    zoo_set_debug_level(static_cast<ZooLogLevel>(0));
    handle_ = connect();
    if (!handle_) {
      fail(Code::invalid, "cannot use '{}' as ZooKeeper's address; write host:port,host:port",
           settings_.servers);
    }
  }

  ~ZooKeeper() override {
    renewal_.stop();
    // Outside the lock: closing runs completions, which may call again.
    Handle closing;
    const std::lock_guard lock(mutex_);
    closing.swap(handle_);
  }

  Future<> sync() override {
    return call<void>([&](zhandle_t* zk, auto* pending) {
      return zoo_async(zk, settings_.root.c_str(), on_sync, pending);
    });
  }

  Future<std::optional<Record>> get(const std::string& path) override {
    return call<std::optional<Record>>([&](zhandle_t* zk, auto* pending) {
      return zoo_aget(zk, (settings_.root + path).c_str(), 0, on_get, pending);
    });
  }

  Future<std::vector<std::string>> children(const std::string& path) override {
    return call<std::vector<std::string>>([&](zhandle_t* zk, auto* pending) {
      return zoo_aget_children(zk, (settings_.root + path).c_str(), 0, on_children, pending);
    });
  }

  Future<Applied> apply(std::vector<Write> writes) override {
    std::size_t bytes = 0;
    std::vector<zoo_op_t> ops;
    for (Write& write : writes) {
      write.path.insert(0, settings_.root);
      bytes += write.path.size() + write.data.size();
      ops.push_back(to_op(write));
    }
    if (bytes > max_request_bytes) {
      fail(Code::invalid, "a change of {} bytes is over the limit of {} for ZooKeeper", bytes,
           max_request_bytes);
    }
    return call<Applied>([&](zhandle_t* zk, auto* pending) {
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

  Handle connect() const {
    Handle handle(zookeeper_init(settings_.servers.c_str(), nullptr,
                                 static_cast<int>(settings_.session_timeout.count()), nullptr,
                                 nullptr, 0));
    if (handle) {
      const std::string login = "hh:" + settings_.password;
      zoo_add_auth(handle.get(), "digest", login.data(), static_cast<int>(login.size()), nullptr,
                   nullptr);
    }
    return handle;
  }

  // An expired handle never recovers. Making and closing one both block, hence the worker.
  void renew() {
    Handle fresh = connect();
    const std::lock_guard lock(mutex_);
    renewing_ = false;
    if (!fresh) return;
    spdlog::warn("the ZooKeeper session expired; starting another");
    fresh.swap(handle_);
    ++session_;
  }

  template <class T, class Start>
  Future<T> call(Start start) {
    auto pending = std::make_unique<Pending<T>>();
    pending->servers = settings_.servers;
    const Promise<T> promise = pending->promise;
    int status = ZCONNECTIONLOSS;
    {
      const std::lock_guard lock(mutex_);
      if (handle_ && zoo_state(handle_.get()) == ZOO_CONNECTED_STATE) {
        status = start(handle_.get(), pending.get());
      } else if (handle_ && is_unrecoverable(handle_.get()) != ZOK && !renewing_) {
        renewing_ = true;
        renewal_.post([this] { renew(); });
      }
    }
    if (status == ZOK) {
      std::ignore = pending.release();
      clock_.sleep(answer_timeout).on_ready([promise, servers = settings_.servers] {
        if (!promise.future().ready()) promise.fail(zookeeper_error(ZOPERATIONTIMEOUT, servers));
      });
    } else {
      pending->fail(status);
    }
    return promise.future();
  }

  const ZooKeeperSettings settings_;
  Clock& clock_;
  std::mutex mutex_;
  Handle handle_;
  std::int64_t session_ = 0;
  bool renewing_ = false;
  WorkerPool renewal_{"zookeeper", 1};
};

}  // namespace

std::unique_ptr<Coordination> connect_zookeeper(ZooKeeperSettings settings, Clock& clock) {
  return std::make_unique<ZooKeeper>(std::move(settings), clock);
}

}  // namespace hh
