#include "test/simulation/zookeeper.hpp"

namespace hh::sim {
namespace {

constexpr Span session_timeout = 3s;

Error connection_loss() { return {Code::unavailable, "ZooKeeper is not answering"}; }

}  // namespace

Ensemble::Ensemble(World& world) : world_(world) { expire_silent(); }

void Ensemble::restore(const Records& backup) {
  Records restored = backup;
  std::erase_if(restored, [](const auto& record) {
    return record.first.starts_with("/live/") || record.first.starts_with("/leases/");
  });
  records_ = std::make_shared<Records>(std::move(restored));
  owners_.clear();
  heard_.clear();
}

void Ensemble::expire(std::int64_t session) {
  if (heard_.erase(session) == 0) return;
  Records after = *records_;
  std::erase_if(owners_, [&](const auto& owned) {
    if (owned.second == session) after.erase(owned.first);
    return owned.second == session;
  });
  records_ = std::make_shared<Records>(std::move(after));
}

void Ensemble::expire_silent() {
  for (const auto& [session, heard] : std::map(heard_)) {
    if (world_.now() - std::max(heard, down_until_) > session_timeout) expire(session);
  }
  world_.after(500ms, [this] { expire_silent(); });
}

Applied Ensemble::apply(std::int64_t session, std::vector<Write> writes) {
  if (is_commit(writes) && world_.has(Bug::no_lease_check)) writes.erase(writes.begin());
  Records after = *records_;
  const Applied applied = apply_to(after, writes);
  if (applied != Applied::yes) return applied;
  for (const Write& write : writes) {
    if (write.kind == Write::Kind::create_ephemeral) owners_[write.path] = session;
    if (write.kind == Write::Kind::remove) owners_.erase(write.path);
  }
  records_ = std::make_shared<Records>(std::move(after));
  return applied;
}

Session::Session(Ensemble& ensemble, Network& network, Process& process)
    : ensemble_(ensemble), network_(network), process_(process), world_(ensemble.world_) {
  keep_in_touch();
}

bool Session::reachable() const {
  return !ensemble_.is_down() && !network_.is_isolated(process_.machine);
}

void Session::keep_in_touch() {
  if (!reachable() || (connected_ && !ensemble_.heard_.contains(id_))) {
    disconnect();
  } else {
    if (!ensemble_.heard_.contains(id_)) id_ = ++ensemble_.last_session_;
    ensemble_.heard_[id_] = world_.now();
    view_ = ensemble_.records_;
    connected_ = true;
  }
  process_.after(world_.up_to(600ms), [this] { keep_in_touch(); });
}

void Session::disconnect() {
  connected_ = false;
  ++connection_;
}

Span Session::in_order(Instant& last) {
  last = std::max(last, world_.now() + world_.latency());
  return std::chrono::ceil<Span>(last - world_.now());
}

// `serve` runs on the server, even if the process has ended meanwhile.
template <class T, class Serve>
Future<T> Session::call(const Serve& serve) {
  const Promise<T> promise;
  if (!connected_ || !process_.alive()) {
    promise.fail(connection_loss());
    return promise.future();
  }
  world_.after(in_order(last_request_), [this, promise, serve, connection = connection_] {
    if (connection == connection_ && (!reachable() || !ensemble_.heard_.contains(id_)))
      disconnect();
    std::optional<decltype(serve())> result;
    if (connection == connection_) result.emplace(serve());
    process_.after(in_order(last_reply_), [this, promise, result, connection] {
      connection == connection_ ? promise.set(*result) : promise.fail(connection_loss());
    });
  });
  return promise.future();
}

const Records& Session::view() {
  if (world_.one_in(8)) view_ = ensemble_.records_;
  return *view_;
}

Future<> Session::sync() {
  return call<void>([this] {
    if (!world_.has(Bug::no_zookeeper_sync)) view_ = ensemble_.records_;
    return std::monostate{};
  });
}

Future<std::int64_t> Session::wall_ms() {
  return call<std::int64_t>([this] { return process_.wall_ms(); });
}

Future<std::optional<Record>> Session::get(const std::string& path) {
  return call<std::optional<Record>>([this, path]() -> std::optional<Record> {
    const Records& records = view();
    const auto found = records.find(path);
    if (found == records.end()) return std::nullopt;
    return found->second;
  });
}

Future<std::vector<std::string>> Session::children(const std::string& path) {
  return call<std::vector<std::string>>([this, path] { return children_in(view(), path); });
}

Future<Applied> Session::apply(std::vector<Write> writes) {
  return call<Applied>([this, writes = std::move(writes)] {
    using Fault = Ensemble::CommitFault;
    const bool commits = is_commit(writes);
    const Fault fault = commits ? std::exchange(ensemble_.next_commit, Fault::none) : Fault::none;
    if (fault != Fault::none) {
      ++world_.counts["commits whose reply was lost"];
      disconnect();
    }
    if (fault == Fault::arrive_late) {
      world_.after(world_.up_to(1s), [this, writes, id = id_] {
        if (ensemble_.heard_.contains(id)) ensemble_.apply(id, writes);
      });
    }
    if (fault == Fault::lose_request || fault == Fault::arrive_late) return Applied::raced;
    const Applied applied = ensemble_.apply(id_, writes);
    view_ = ensemble_.records_;
    if (commits && applied == Applied::yes && ensemble_.after_next_commit) {
      std::exchange(ensemble_.after_next_commit, nullptr)(process_.machine);
    }
    return applied;
  });
}

}  // namespace hh::sim
